"""`together`, and files with several frames or pages."""

import re
from dataclasses import replace

import numpy as np
import pytest

import eigenpress
from eigenpress import OptionError, TargetError
from eigenpress.codec import groups
from eigenpress.library import describe
from tests.codec.pictures import fixed_camera, measure, photo, picture, screenshot, with_alpha


def together(images, **options):
    return list(eigenpress.compress_many(images, together=True, **options))


def total(results):
    return sum(each.report.compressed_bytes for each in results)


def test_each_member_keeps_its_own_name_metadata_target_and_reconstruction():
    frames = fixed_camera(6).astype("u2") * np.arange(1, 7, dtype="u2").reshape(-1, 1, 1, 1)
    sources = [
        picture(frame, "RGB", profile=b"even" if n % 2 == 0 else None, metadata={"n": n})
        for n, frame in enumerate(frames)
    ]
    results = together([(f"é/{n}.tif", each) for n, each in enumerate(sources)], psnr=35)
    (data,) = {each.data for each in results}
    assert total(results) == len(data)
    whole = eigenpress.read(data)
    assert list(whole.names) == describe(data)["names"] == [f"é/{n}.tif" for n in range(6)]
    for n, (source, result) in enumerate(zip(sources, results, strict=True)):
        assert (result.report.member, result.report.group) == (n, results[0].report.group)
        for member in (eigenpress.read(data, n), eigenpress.read(data, f"é/{n}.tif")):
            assert replace(member, pixels=0) == replace(result.reconstruction, pixels=0)
            assert (member.profile, member.metadata) == (source.profile, source.metadata)
            np.testing.assert_array_equal(member.pixels, result.reconstruction.pixels)
            np.testing.assert_array_equal(member.pixels[0], whole.pixels[n])
        for name, value in measure(source, member.pixels).items():
            assert getattr(result.report, name) == pytest.approx(value)
        assert result.report.psnr >= 35


def test_frames_of_one_scene_share_what_they_have_in_common():
    frames = fixed_camera(12, 96, 128)
    apart = total(eigenpress.compress_many(frames))
    assert total(together(frames)) < apart / 3
    assert len(eigenpress.compress(frames).data) < apart / 3


def test_unrelated_images_cost_little_more_than_apart():
    images = [(str(seed), photo(160, 200, seed=seed)) for seed in range(5)]
    images.insert(2, ("screen", screenshot(160, 200)))
    results = together(images)
    assert len({each.data for each in results}) == 1
    assert total(results) <= 1.02 * total(eigenpress.compress_many(images))
    decoded = [each.reconstruction.pixels[0] for each in results]
    np.testing.assert_array_equal(eigenpress.decompress(results[0].data), decoded)


def test_groups_are_bounded_and_of_one_shape(monkeypatch):
    monkeypatch.setattr(groups, "MAX_MEMBERS", 6)
    small, large = photo(16, 16), photo(24, 16)
    images = [small, large, b"junk", small, fixed_camera(2, 24, 16), large, *[small] * 7]
    reports = [each.report for each in together(images)]
    assert [each.member for each in reports] == [0, 0, None, 1, None, 1, 0, 1, 2, 3, 4, 5, None]
    assert len({each.group for each in reports if each.group}) == 3


def test_a_budget_is_shared_out_evenly():
    results = together([*fixed_camera(4, 96, 128), photo(96, 128, seed=3)], max_bytes=1500)
    assert 0.97 * 7500 <= len(results[0].data) <= 7500
    assert all(each.report.compressed_bytes <= 1500 for each in results)


@pytest.fixture
def document():
    first = picture(fixed_camera(2), "RGB", durations=(10.0, 25.5), loop=0, metadata={"a": b"\0"})
    later = (picture(with_alpha(photo(40, 40)), "RGBA"), picture(photo(50, 70, 1, dtype="u2"), "L"))
    return replace(first, more_pages=later)


def test_pages_keep_their_shapes_timing_and_own_defaults(document):
    result = eigenpress.compress(document)
    pages = eigenpress.read(result.data).runs
    for source, page, reconstructed in zip(
        document.runs, pages, result.reconstruction.runs, strict=True
    ):
        assert replace(page, pixels=0, more_pages=()) == replace(source, pixels=0, more_pages=())
        np.testing.assert_array_equal(page.pixels, reconstructed.pixels)
        assert (measure(source, page.pixels)["psnr"] or 99) >= 38
    np.testing.assert_array_equal(pages[2].pixels, document.runs[2].pixels)
    assert result.report.frames == describe(result.data)["frames"] == 4
    assert eigenpress.read(result.data, 1).durations == (25.5,)
    assert eigenpress.decompress(result.data, 3).shape == (50, 70)
    with pytest.raises(OptionError, match="pages differ"):
        eigenpress.decompress(result.data)


def test_pages_share_a_budget_down_to_the_smallest_that_is_named(document):
    with pytest.raises(TargetError) as raised:
        eigenpress.compress(document, max_bytes=50)
    smallest = int(re.search(r"max_bytes=(\d+)", str(raised.value))[1])
    for budget in (smallest, smallest + 40, 3000):
        assert len(eigenpress.compress(document, max_bytes=budget).data) <= budget


@pytest.mark.parametrize("member", [4, -1, "nobody", 1.0, True])
def test_a_member_that_is_not_there(document, member):
    with pytest.raises(OptionError, match="member"):
        eigenpress.read(eigenpress.compress(document).data, member)

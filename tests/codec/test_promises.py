"""Every target holds on the pixels that the stored file decodes to."""

import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import eigenpress
from eigenpress import TargetError
from tests.codec.pictures import (
    DTYPES,
    LOSSY_METHODS,
    photo,
    picture,
    round_trip,
    screenshot,
    with_alpha,
)

seeded = settings(
    max_examples=120, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)
each_method = pytest.mark.parametrize("method", ["auto", *LOSSY_METHODS])


@st.composite
def pictures(draw):
    """Any shape and type, smooth or not, with or without alpha and holes."""
    sides = st.one_of(st.integers(1, 9), st.integers(10, 80))
    frames, channels = draw(st.sampled_from([1, 1, 2, 5])), draw(st.sampled_from([1, 2, 3, 4, 9]))
    height, width, dtype = draw(sides), draw(sides), np.dtype(draw(st.sampled_from(DTYPES)))
    rng = np.random.default_rng(seed := draw(st.integers(0, 999)))
    pixels = np.stack([photo(height, width, channels, seed + n // 2, dtype) for n in range(frames)])
    match draw(st.sampled_from(["photo", "photo", "noise", "flat", "steps", "spike"])):
        case "noise":
            pixels = rng.permutation(pixels.ravel()).reshape(pixels.shape)
        case "flat":
            pixels[...] = pixels.flat[0]
        case "steps":
            pixels = np.where(pixels > np.median(pixels), pixels.max(), pixels.min())
        case "spike":
            top, pixels = pixels.max(), pixels // 64
            pixels.flat[rng.integers(pixels.size)] = top
    nodata = draw(st.sampled_from([None, None, 0, 77]))
    for hole in [nodata] * (nodata is not None) + [np.nan, -np.inf] * (dtype.kind == "f"):
        pixels[rng.random(pixels.shape[: draw(st.sampled_from([3, 4]))]) < draw(SHARES)] = hole
    has_alpha = channels > 1 and draw(st.booleans())
    if has_alpha:
        pixels[..., -1] = rng.integers(1, 4, pixels.shape[:3]) * (
            rng.random(pixels.shape[:3]) >= draw(SHARES)
        )
    return picture(pixels, "bandsA" if has_alpha else "bands", nodata=nodata)


SHARES = st.sampled_from([0, 0, 0, 0.02, 0.02, 0.5, 0.5, 1])
METHODS = st.sampled_from(["auto", *LOSSY_METHODS])
EFFORTS = st.sampled_from(["normal", "normal", "max"])


@seeded
@given(pictures(), st.floats(5, 90), METHODS, EFFORTS)
def test_psnr_is_reached(source, psnr, method, effort):
    found = round_trip(source, psnr=psnr, method=method, effort=effort).report.psnr
    assert found is None or found >= psnr


@seeded
@given(pictures(), st.sampled_from([0, 0.3, 1, 2.5, 40, 1e9]), METHODS, EFFORTS)
def test_no_sample_is_past_max_error(source, bound, method, effort):
    method = "exact" if method == "plane" else method
    result = round_trip(source, max_error=bound, method=method, effort=effort)
    assert result.report.max_error <= bound
    if bound == 0:
        assert result.reconstruction.pixels.tobytes() == source.pixels.tobytes()


@seeded
@given(pictures(), st.integers(1, 3000), st.sampled_from(["auto", "exact", *LOSSY_METHODS]))
def test_a_file_fits_its_budget_or_names_one_that_it_fits(source, budget, method):
    try:
        result = round_trip(source, max_bytes=budget, method=method)
    except TargetError as error:
        named = int(re.search(r"max_bytes=(\d+)", str(error))[1])
        assert named > budget
        budget, result = named, round_trip(source, max_bytes=named, method=method)
    assert len(result.data) <= budget


@seeded
@given(pictures(), st.sampled_from([{"rank": 1}, {"rank": 7}, {"rank": 999}, {"energy": 0.99}]))
def test_rank_and_energy_take_any_picture(source, target):
    report = round_trip(source, **target).report
    assert max(report.ranks or [0]) <= min(target.get("rank", 80), report.height, report.width)


@each_method
@pytest.mark.parametrize("psnr", [27, 33, 38, 44])
def test_a_photo_overshoots_by_a_tenth_of_a_decibel_at_most(method, psnr):
    report = round_trip(photo(200, 260), psnr=psnr, method=method).report
    assert psnr <= report.psnr <= psnr + 0.1
    assert report.predicted_error == pytest.approx(report.frobenius_error, rel=0.1)


@each_method
@pytest.mark.parametrize("ratio", [5, 20, 80])
def test_a_photo_uses_its_budget_with_its_profile_and_alpha_counted(method, ratio):
    profile = np.random.default_rng(0).bytes(300)
    source = picture(with_alpha(photo(200, 260)), "RGBA", profile=profile)
    result = round_trip(source, ratio=ratio, method=method)
    assert 0.97 <= len(result.data) / (source.pixels.nbytes / ratio) <= 1 or not result.report.psnr


def test_the_default_is_38_decibels_for_eight_bits_and_lossless_for_the_rest():
    assert 38 <= round_trip(photo(120, 160)).report.psnr <= 38.1
    scan = np.where(photo(channels=1) > 128, 255, 0).astype("u1")
    others = [picture(scan, "1", bit_depth=1), picture(photo() & 0xF0, "RGB", bit_depth=4)]
    for source in [*others, *(picture(photo(dtype=dtype)) for dtype in DTYPES[2:])]:
        result = round_trip(source)
        assert result.reconstruction.pixels.tobytes() == source.pixels.tobytes()
        assert (result.report.psnr, result.report.ssim) == (None, 1)
        assert result.reconstruction.bit_depth == source.bit_depth


def test_a_truncated_scan_is_grey():
    scan = np.where(photo(channels=1) > 128, 255, 0).astype("u1")
    decoded = round_trip(picture(scan, "1", bit_depth=1), rank=3).reconstruction
    assert (decoded.mode, decoded.bit_depth) == ("L", 8)


@each_method
@pytest.mark.parametrize(
    "pixels",
    [
        photo(dtype="u8") + np.uint64(2**63),
        photo(dtype="f8") * 1e305,
        photo(dtype="f8") * 1e-310,
        photo(dtype="f4") * np.float32(5e35),
        photo(dtype="f4") * np.float32(1e-40),
        photo(dtype="f8") * 1e-6 + 1e6,
        photo(dtype="f2") * np.float16(128),
    ],
    ids=range(7),
)
def test_the_far_ends_of_a_type(pixels, method):
    result = eigenpress.compress(pixels, psnr=40, method=method)
    assert all(np.isfinite(v) for v in result.report.to_dict().values() if isinstance(v, float))
    decoded = eigenpress.decompress(result.data)
    low, high = (np.longdouble(end) for end in (pixels.min(), pixels.max()))
    error = (decoded.astype(np.longdouble) - pixels) / (high - low)
    assert np.mean(error**2) <= 1e-4


def test_a_rank_that_cannot_be_computed_says_so():
    with pytest.raises(TargetError, match="too large"):
        eigenpress.compress(photo(dtype="f8") * 1e305, rank=2)


def test_the_container_costs_a_thumbnail_little():
    assert len(round_trip(photo(1, 1)).data) <= 26
    assert len(round_trip(np.zeros((300, 400, 3), "u1")).data) <= 30


def test_auto_takes_the_exact_file_where_it_is_smaller_or_fits():
    screen = screenshot()
    exact = eigenpress.compress(screen, max_error=0)
    assert eigenpress.compress(screen, psnr=90).data == exact.data
    assert eigenpress.compress(screen, max_bytes=len(exact.data)).data == exact.data
    assert eigenpress.compress(screen, max_bytes=len(exact.data) - 1).report.psnr is not None
    assert eigenpress.compress(photo(), ratio=1.2).report.psnr is None
    assert eigenpress.compress(photo(120, 160)).report.method == "patch"

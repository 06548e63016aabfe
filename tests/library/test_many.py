"""`compress_many`: in order, lazily, in bounded memory, and one bad image fails alone."""

import gc
import io
import itertools
import threading
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageSequence
from threadpoolctl import threadpool_info

import eigenpress
from eigenpress.codec import encoder
from eigenpress.errors import OptionError, StoreError
from eigenpress.library import pipeline
from tests.codec.pictures import photo, screenshot, with_alpha


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("target", [{"psnr": 34}, {"rank": 4}, {"ratio": 6}, {"max_error": 3}])
def test_mixed_images_come_back_in_order_and_as_they_would_alone(threads, target, monkeypatch):
    monkeypatch.setattr(pipeline, "_CPU_WINDOW_SAMPLES", 40_000)
    kinds = [photo, lambda seed: photo(30, 41, 1, seed), lambda seed: photo(seed=seed, dtype="f4")]
    images = [kinds[seed % 3](seed=seed) for seed in range(14)]
    images += [
        screenshot(48, 64),
        with_alpha(photo()),
        np.dstack([photo(), np.full((48, 64), 255, "u1")]),
    ]
    results = list(eigenpress.compress_many(iter(images), threads=threads, **target))
    assert [each.report.name for each in results] == [f"image-{n}" for n in range(len(images))]
    for image, result in zip(images, results, strict=True):
        alone = eigenpress.compress(image, **target)
        assert len(result.data) == pytest.approx(len(alone.data), rel=0.03)
        error = (eigenpress.decompress(result.data).reshape(image.shape) - image.astype(float))[
            ..., :3
        ]
        shown = error[image[..., 3] > 0] if image.shape[2] == 4 else error
        assert np.linalg.norm(shown) == pytest.approx(result.report.frobenius_error, rel=1e-5)


def test_every_kind_of_source_is_taken_and_a_bad_one_fails_alone(tmp_path):
    (path := tmp_path / "a.png").write_bytes(data := png(photo()))
    sources = [
        path,
        ("b", data),
        b"words",
        lambda: photo(),
        tmp_path / "gone.png",
        7,
        ("c", data[:99]),
    ]
    results = list(eigenpress.compress_many([*sources, Image.fromarray(photo())]))
    assert [(r.report.name, r.report.error and r.report.error.code) for r in results] == [
        ("a.png", None),
        ("b", None),
        ("image-2", "not_an_image"),
        ("image-3", None),
        ("gone.png", "bad_image"),
        ("image-5", "bad_option"),
        ("c", "bad_image"),
        ("image-7", None),
    ]
    assert all((r.data == b"") == (r.report.status == "failed") for r in results)
    assert results[0].report.source_bytes == len(data)


def test_an_unreachable_target_fails_only_its_image():
    images = [photo(), with_alpha(photo(90, 90)), photo(seed=1)]
    errors = [each.report.error for each in eigenpress.compress_many(images, max_bytes=300)]
    assert [error and error.code for error in errors] == [None, "target_unreachable", None]


def test_an_image_too_large_for_memory_fails_alone(monkeypatch):
    encode = encoder.encode

    def short_of_memory(inputs, *rest):
        if any(each.name == "huge" for each in inputs):
            raise MemoryError
        return encode(inputs, *rest)

    monkeypatch.setattr(encoder, "encode", short_of_memory)
    results = eigenpress.compress_many([photo(), ("huge", photo()), photo()])
    assert [each.report.status for each in results] == ["ok", "failed", "ok"]


@pytest.mark.parametrize("where", ["iterator", "callable"])
def test_an_error_that_is_not_an_images_is_raised_after_the_results_before_it(where):
    def fail():
        raise StoreError("gone")

    def images():
        yield from [png(photo())] * 3
        yield fail() if where == "iterator" else fail
        yield photo()

    results = eigenpress.compress_many(images())
    assert len(list(itertools.islice(results, 3))) == 3
    with pytest.raises(StoreError):
        next(results)


def test_a_source_that_refills_one_buffer():
    frames = [photo(seed=seed) for seed in range(5)]

    def camera(buffer):
        for buffer[...] in frames:
            yield buffer

    file, (first, *rest) = io.BytesIO(), map(Image.fromarray, frames)
    first.save(file, "TIFF", save_all=True, append_images=rest)
    pages = (page.convert("RGB") for page in ImageSequence.Iterator(Image.open(file)))
    for source in (camera(np.empty_like(frames[0])), pages):
        results = list(eigenpress.compress_many(source, max_error=0))
        np.testing.assert_array_equal([eigenpress.decompress(r.data) for r in results], frames)


def test_an_endless_source_is_read_only_a_little_ahead_and_stopping_ends_the_threads():
    taken, image = itertools.count(), photo(512, 512)
    results = eigenpress.compress_many((image for _ in taken), threads=2)
    next(results)
    results.close()
    assert next(taken) <= 12
    assert not [each for each in threading.enumerate() if each.name.startswith("eigenpress")]


def test_keeping_the_reports_does_not_keep_the_pictures(monkeypatch):
    monkeypatch.setattr(pipeline, "_UNSETTLED_BYTES", 200_000)
    image = photo(128, 128)
    expected = eigenpress.compress(image).report.ssim
    tracemalloc.start()
    reports = [each.report for each in eigenpress.compress_many([image] * 200, threads=1)]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 0.3 * 200 * 2 * image.nbytes
    assert [report.ssim for report in reports] == pytest.approx([expected] * 200, abs=1e-3)


def test_loading_overlaps_with_coding(monkeypatch):
    monkeypatch.setattr(pipeline, "_CPU_WINDOW_SAMPLES", 1)
    encode, coding, loading = encoder.encode, threading.Event(), threading.Event()

    def slow_encode(*arguments):
        coding.set()
        assert loading.wait(30)
        return encode(*arguments)

    def slow_load():
        assert coding.wait(30)
        loading.set()
        return photo()

    monkeypatch.setattr(encoder, "encode", slow_encode)
    assert len(list(eigenpress.compress_many([photo, slow_load], threads=1))) == 2


def test_blas_has_one_thread_while_coding_and_gets_the_rest_back(monkeypatch):
    def blas_threads():
        pools = threadpool_info()
        return {pool["num_threads"] for pool in pools if "numpy" in pool["filepath"]}

    encode, seen = encoder.encode, set()
    monkeypatch.setattr(encoder, "encode", lambda *a: seen.update(blas_threads()) or encode(*a))
    before = blas_threads()
    list(eigenpress.compress_many([photo()] * 3, threads=2))
    assert (seen, blas_threads()) == ({1}, before)


@pytest.mark.parametrize(
    ("images", "options"),
    [
        ([], {"psrn": 3}),
        ([], {"psnr": 30, "rank": 3}),
        ([], {"threads": 0}),
        ("photos", {}),
        (3, {}),
    ],
)
def test_a_wrong_call_fails_at_once(images, options):
    with pytest.raises(OptionError):
        eigenpress.compress_many(images, **options)

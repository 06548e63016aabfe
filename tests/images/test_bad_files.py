import contextlib
import io
import struct
import tracemalloc
from types import SimpleNamespace

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from eigenpress.errors import ImageError, LimitError, NotAnImageError, OptionError, OutputError
from eigenpress.images import encode, load
from eigenpress.images.sources import Source
from eigenpress.limits import Limits
from eigenpress.picture import Picture
from tests.images.making import png_chunk, saved, scene, tiff, tiff_pages

pytestmark = pytest.mark.filterwarnings("ignore")


def several(format):
    frames = [Image.fromarray(scene(seed=seed)) for seed in range(3)]
    return saved(frames[0], format, save_all=True, append_images=frames[1:])


def as_npy():
    np.save(file := io.BytesIO(), scene())
    return file.getvalue()


STILLS = ["PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "JPEG2000", "PPM", "TIFF"]
FILES = {format: saved(scene(), format) for format in STILLS}
FILES |= {f"{format} frames": several(format) for format in ("PNG", "GIF", "WEBP", "AVIF", "TIFF")}
FILES |= {
    "npy": as_npy(),
    "palette TIFF": saved(Image.fromarray(scene()).quantize(), "TIFF", compression="tiff_lzw"),
    "tiled TIFF": tiff(scene(), tile=(16, 16), compression="jpeg"),
    "deep AVIF": imagecodecs.avif_encode(scene(3, np.uint16, 1023), 90, bitspersample=10, speed=10),
}
every_file = pytest.mark.parametrize("data", FILES.values(), ids=FILES)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"BMW and other makers of cars\n", "not an image"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "PostScript"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "video"),
        (bytes(4096), "not an image"),
    ],
)
def test_what_is_not_an_image_is_named(data, cause):
    with pytest.raises(NotAnImageError, match=cause):
        load(data)


def test_a_path_that_cannot_be_read_says_why(tmp_path):
    with pytest.raises(ImageError, match="No such file"):
        load(tmp_path / "gone.png")
    with pytest.raises(ImageError, match="directory"):
        load(tmp_path)


@every_file
def test_a_cut_file_is_refused_or_loses_nothing(data):
    whole = load(data).picture.pixels
    for end in np.linspace(1, len(data) - 1, 40, dtype=int):
        with contextlib.suppress(ImageError):
            np.testing.assert_array_equal(load(data[:end]).picture.pixels, whole, f"cut at {end}")
    with pytest.raises(ImageError, match="cut short"):
        load(data[: len(data) // 2])


@every_file
def test_damage_gives_a_picture_that_can_be_written_or_a_clear_error(data):
    rng, limits = np.random.default_rng(0), Limits(max_samples=10**6)
    outcomes = set()
    for _ in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(0, min(len(data), 400), 3)] = rng.integers(0, 256, 3)
        try:
            outcomes.add(encode(load(damaged.tobytes(), limits=limits).picture)[1])
        except (ImageError, LimitError) as error:
            outcomes.add(error.code)
    assert outcomes - {".png", ".tif"}


@every_file
def test_every_frame_and_channel_counts_towards_the_limit(data):
    samples = load(data).picture.pixels.size
    with pytest.raises(LimitError, match="EIGENPRESS_MAX_SAMPLES"):
        load(data, limits=Limits(max_samples=samples - 1))


def test_pages_of_mixed_sizes_count_together():
    data = tiff_pages((scene(), {}), (scene(height=9), {}))
    with pytest.raises(LimitError):
        load(data, limits=Limits(max_samples=scene().size + 1))


def enlarged(format):
    data = FILES[format]
    if format == "PNG":
        return (
            data[:8]
            + png_chunk(b"IHDR", struct.pack(">II", 60000, 60000) + data[24:29])
            + data[33:]
        )
    layout, size = {
        "JPEG": (">HH", (23, 37)),
        "GIF": ("<HH", (37, 23)),
        "BMP": ("<II", (37, 23)),
        "AVIF": (">II", (37, 23)),
        "JPEG2000": (">II", (37, 23)),
    }[format]
    return data.replace(struct.pack(layout, *size), struct.pack(layout, 60000, 60000))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "BMP", "AVIF", "JPEG2000"])
def test_a_huge_image_is_refused_from_its_header(format):
    data = enlarged(format)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="EIGENPRESS_MAX_SAMPLES"):
            load(data)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
def test_pillows_own_lower_limit_does_not_apply(format, monkeypatch):
    Limits().check_shape(1, 12240, 16320, 4)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert load(FILES[format]).picture.pixels.size == scene().size


def test_limits_are_settings(monkeypatch, tmp_path):
    (path := tmp_path / "a.png").write_bytes(FILES["PNG"])
    monkeypatch.setenv("EIGENPRESS_MAX_FILE_BYTES", "100")
    with pytest.raises(LimitError, match="EIGENPRESS_MAX_FILE_BYTES"):
        load(path)
    monkeypatch.setenv("EIGENPRESS_MAX_FILE_BYTES", "lots")
    with pytest.raises(OptionError, match="EIGENPRESS_MAX_FILE_BYTES"):
        load(path)


@pytest.mark.parametrize(
    ("picture", "format", "lost"),
    [
        (load(scene(4)).picture, "jpeg", "transparency"),
        (load(scene(3, np.uint16)).picture, "webp", "16-bit"),
        (load(scene(1, np.float32)).picture, "png", "float32"),
        (load(scene(5)).picture, "png", "5 bands"),
        (load(FILES["GIF frames"]).picture, "jpeg", "3 frames"),
        (load(FILES["TIFF frames"]).picture, "webp", "pages"),
        (Picture(pixels=scene(4)[None], mode="CMYK", bit_depth=8), "webp", "CMYK"),
        (Picture(pixels=scene(1)[None], mode="L", bit_depth=8, nodata=0), "png", "no-data"),
        (load(np.zeros((1, 20000), np.uint8)).picture, "webp", "16,383"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(picture, format, lost):
    with pytest.raises(OutputError, match=lost):
        encode(picture, format)


def test_alpha_that_hides_nothing_is_no_loss():
    opaque = np.dstack([scene(), np.full((23, 37), 255, np.uint8)])
    assert encode(load(opaque).picture, "jpeg") == encode(load(scene()).picture, "jpeg")


@pytest.mark.parametrize("format", ["png", "tiff", "jpeg", "webp"])
def test_metadata_of_the_wrong_shape_is_a_clear_error(format):
    picture = Picture(pixels=scene()[None], mode="RGB", bit_depth=8, metadata={"resolution": 7})
    with pytest.raises(OutputError, match="cannot be written"):
        encode(picture, format)


def out_of_memory(*_, **__):
    raise MemoryError


def test_pixels_too_large_for_memory_are_not_called_damaged(monkeypatch):
    monkeypatch.setattr(imagecodecs, "jpeg8_decode", out_of_memory)
    with pytest.raises(LimitError, match="not enough memory"):
        load(saved(scene(), "JPEG"))


def test_a_file_too_large_for_memory_is_past_a_limit():
    source = Source("a.png", 9, lambda: contextlib.nullcontext(SimpleNamespace(read=out_of_memory)))
    with pytest.raises(LimitError, match="not enough memory"):
        source.read()

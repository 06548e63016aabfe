import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from eigenpress.errors import ImageError
from eigenpress.images import encode, load
from tests.images.making import (
    assert_same,
    first_frame,
    opened,
    png_chunk,
    saved,
    scene,
    with_png_chunk,
)


def built(width, height, depth, colour, *chunks, interlaced=0):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    pieces = [(b"IHDR", header), *chunks, (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*piece) for piece in pieces)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("channels", "mode"), [(1, "L"), (2, "LA"), (3, "RGB"), (4, "RGBA")])
def test_every_depth_and_colour_type_is_read_and_written_exactly(dtype, channels, mode):
    pixels = scene(channels, dtype)
    picture = load(imagecodecs.png_encode(pixels)).picture
    assert (picture.mode, picture.bit_depth) == (mode, 8 * pixels.itemsize)
    assert_same(picture.pixels[0], pixels)
    data, suffix = encode(picture)
    assert suffix == ".png"
    assert_same(np.atleast_3d(imagecodecs.png_decode(data)), pixels)


def test_an_image_of_several_stripes_is_written_exactly():
    pixels = np.random.default_rng(0).integers(0, 256, (1500, 1000, 3), np.uint8)
    assert_same(np.asarray(opened(load(pixels).picture)), pixels)


def test_one_bit_stays_one_bit():
    black = scene(1)[..., 0] > 100
    picture = load(saved(Image.fromarray(black), "PNG")).picture
    assert (picture.mode, picture.bit_depth) == ("1", 1)
    assert opened(picture).mode == "1"
    assert_same(np.asarray(opened(picture)), black)


def test_a_palette_with_transparency_becomes_colours_and_alpha():
    image = Image.fromarray(scene()).quantize(16)
    data = saved(image, "PNG", transparency=bytes([0, 128]))
    assert_same(first_frame(data), np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")))


def test_a_colour_key_is_matched_in_all_16_bits():
    pixels = np.array([[[1000, 2000, 3000], [1000, 2000, 3001]]], np.uint16)
    key = struct.pack(">3H", 1000, 2000, 3000)
    found = first_frame(with_png_chunk(imagecodecs.png_encode(pixels), b"tRNS", key))
    assert found[0, :, 3].tolist() == [0, 65535]


def test_four_bit_grey_is_widened_with_its_colour_key():
    data = built(2, 1, 4, 0, (b"tRNS", b"\0\x0f"), (b"IDAT", zlib.compress(b"\0\x5f")))
    assert first_frame(data).tolist() == [[[85, 255], [255, 0]]]


def test_interlacing_is_undone_without_a_warning(caplog):
    passes = zlib.compress(b"\0\x01" + b"\0\x02" + b"\0\x03\x04")
    assert first_frame(built(2, 2, 8, 0, (b"IDAT", passes), interlaced=1)).ravel().tolist() == [
        1,
        2,
        3,
        4,
    ]
    assert not caplog.records


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data + b"bytes after the end",
        lambda data: data[:-12],
        lambda data: data[:33] + png_chunk(b"tEXt", b"a\0b")[:-4] + bytes(4) + data[33:],
        lambda data: with_png_chunk(data, b"iCCP", b"name\0\0not deflate"),
        lambda data: with_png_chunk(data, b"eXIf", b"not EXIF"),
    ],
)
def test_flaws_that_spare_the_pixels_are_passed_over(spoil):
    assert_same(first_frame(spoil(saved(scene(), "PNG"))), scene())


def test_spare_bytes_after_the_last_row_are_passed_over():
    data = built(1, 1, 8, 0, (b"IDAT", zlib.compress(b"\0\x07spare")))
    assert first_frame(data).item() == 7


def test_too_few_rows_are_refused():
    with pytest.raises(ImageError, match="cut short"):
        load(built(1, 2, 8, 0, (b"IDAT", zlib.compress(b"\0\x07"))))


def test_frames_are_blended_and_cleared_as_a_browser_would():
    def control(sequence, width, left, disposal, blending):
        fields = (sequence, width, 1, left, 0, 1, 10, disposal, blending)
        return b"fcTL", struct.pack(">IIIIIHHBB", *fields)

    def row(*values):
        return zlib.compress(bytes([0, *values]))

    data = built(
        *(2, 1, 8, 4),
        (b"acTL", struct.pack(">II", 3, 2)),
        control(0, 2, 0, 0, 0),
        (b"IDAT", row(200, 255, 100, 255)),
        control(1, 1, 1, 1, 1),
        (b"fdAT", struct.pack(">I", 2) + row(0, 51)),
        control(3, 1, 0, 0, 1),
        (b"fdAT", struct.pack(">I", 4) + row(9, 0)),
    )
    picture = load(data).picture
    shown = [[200, 255, 100, 255], [200, 255, 80, 255], [200, 255, 0, 0]]
    assert picture.pixels.reshape(3, 4).tolist() == shown
    assert (picture.durations, picture.loop) == ((100, 100, 100), 2)


def test_a_poster_is_not_a_frame():
    poster, *frames = (Image.fromarray(scene(seed=seed)) for seed in range(3))
    loaded = load(saved(poster, "PNG", save_all=True, append_images=frames, default_image=True))
    assert_same(loaded.picture.pixels, np.stack(frames))
    assert loaded.metadata_dropped == ["poster frame"]

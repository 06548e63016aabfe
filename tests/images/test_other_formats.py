import io
import struct
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from eigenpress.errors import ImageError, OptionError
from eigenpress.images import encode, load
from tests.images.making import assert_same, first_frame, mean_error, opened, saved, scene

FRAMES = [Image.fromarray(scene(seed=seed) & 0xE0) for seed in range(3)]
DURATIONS = [100, 250, 40]
# No HEVC encoder is a dependency, so these two were made from `scene` beforehand.
SAMPLES = Path(__file__).with_name("samples")


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def fits(planes, *cards):
    sizes = [f"NAXIS{n + 1}  = {size}" for n, size in enumerate(reversed(planes.shape))]
    bits = planes.itemsize * (-8 if planes.dtype.kind == "f" else 8)
    lines = ["SIMPLE  = T", f"BITPIX  = {bits}", f"NAXIS   = {planes.ndim}", *sizes, *cards, "END"]
    header = "".join(line.ljust(80) for line in lines).ljust(2880).encode()
    return header + planes.astype(planes.dtype.newbyteorder(">")).tobytes()


@pytest.mark.parametrize("format", ["BMP", "TGA", "PPM", "QOI", "SGI", "DDS", "JPEG2000", "IM"])
def test_what_pillow_writes_is_read(format):
    assert_same(first_frame(saved(scene(), format)), scene())


@pytest.mark.parametrize("format", ["WEBP", "TGA", "JPEG2000", "QOI"])
def test_alpha_is_read_exactly(format):
    picture = load(saved(scene(4), format, lossless=True, exact=True)).picture
    assert picture.mode == "RGBA"
    assert_same(picture.pixels[0], scene(4))


def test_a_transparent_gif_has_alpha():
    image = FRAMES[0].quantize(8)
    alpha = first_frame(saved(image, "GIF", transparency=0, optimize=False))[..., 3]
    assert_same(alpha == 0, np.asarray(image) == 0)


@pytest.mark.parametrize("source", ["GIF", "WEBP", "PNG"])
@pytest.mark.parametrize("target", [None, "webp"])
def test_frames_keep_their_timing(source, target):
    settings = {"duration": DURATIONS, "loop": 3, "lossless": True}
    picture = load(
        saved(FRAMES[0], source, save_all=True, append_images=FRAMES[1:], **settings)
    ).picture
    assert picture.mode == "RGB"
    image = opened(picture, target)
    assert (image.n_frames, image.info["loop"]) == (3, 3)
    for index, frame in enumerate(FRAMES):
        image.seek(index)
        assert_same(np.asarray(image.convert("RGB")), np.asarray(frame))
        assert image.info["duration"] == DURATIONS[index]


def test_a_gif_may_turn_transparent_after_its_first_frame():
    first, second = (frame.quantize(8) for frame in FRAMES[:2])
    cleared = saved(first, "GIF", disposal=2, duration=10)
    keyed = saved(second, "GIF", transparency=0, optimize=False, include_color_table=True)
    pixels = load(cleared[:-1] + keyed[keyed.index(b"!\xf9") :]).picture.pixels
    assert pixels[0, ..., 3].min() == 255
    assert_same(pixels[1, ..., 3] == 0, np.asarray(second) == 0)


def test_a_gif_with_no_loop_block_plays_once():
    assert load(saved(FRAMES[0], "GIF", save_all=True, append_images=FRAMES[1:])).picture.loop == 1


def test_a_gif_with_no_trailer_loses_nothing():
    data = saved(FRAMES[0], "GIF", save_all=True, append_images=FRAMES[1:])
    assert len(load(data[:-1]).picture.pixels) == 3


def test_an_avif_sequence_keeps_its_frames():
    data = saved(FRAMES[0], "AVIF", save_all=True, append_images=FRAMES[1:], duration=DURATIONS)
    assert load(data).picture.durations == tuple(DURATIONS)


@pytest.mark.parametrize("depth", [10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("frames", [1, 2])
def test_deep_avif_is_not_narrowed(depth, channels, frames):
    pixels = np.stack([scene(channels, np.uint16, 2**depth - 1, seed) for seed in range(frames)])
    given = pixels if frames > 1 else pixels[0]
    picture = load(imagecodecs.avif_encode(given, 100, bitspersample=depth, speed=10)).picture
    assert picture.bit_depth == depth
    assert_same(picture.pixels, pixels)
    assert load(encode(picture)[0]).picture.pixels.shape == pixels.shape


def test_wide_and_hdr_colour_spaces_are_named_in_the_reconstruction():
    def picture(transfer):
        pixels = scene(3, np.uint16, 1023)
        settings = {"bitspersample": 10, "speed": 10, "primaries": 9, "transfer": transfer}
        return load(imagecodecs.avif_encode(pixels, 90, **settings)).picture

    hdr, suffix = encode(picture(16))
    assert (suffix, b"cICP\x09\x10\0\x01" in hdr) == (".png", True)
    profile = load(encode(picture(13))[0]).picture.profile
    green = np.array([[[60, 200, 60]]], np.uint8)
    srgb = imagecodecs.cms_profile("srgb")
    shown = imagecodecs.cms_transform(green, profile, srgb, colorspace="rgb", outcolorspace="rgb")
    assert shown[0, 0, 0] == 0, "BT.2020's green lies outside sRGB"


@pytest.mark.parametrize(
    ("channels", "dtype", "depth", "mode"),
    [(3, "u2", 16, "RGB"), (1, "u2", 12, "L"), (1, "i2", 16, "L"), (6, "u2", 16, "bands")],
)
@pytest.mark.parametrize("container", ["jp2", "j2k"])
def test_deep_jpeg_2000_is_not_narrowed(channels, dtype, depth, mode, container):
    pixels = scene(channels, dtype, 2**depth - 1)
    settings = {"codecformat": container, "bitspersample": depth, "planar": False}
    picture = load(imagecodecs.jpeg2k_encode(pixels, reversible=True, **settings)).picture
    assert (picture.mode, picture.bit_depth) == (mode, depth)
    assert_same(picture.pixels[0], pixels)


def test_heic_is_turned_once_and_loses_its_position():
    loaded = load(SAMPLES / "turned.heic")
    assert mean_error(loaded.picture.pixels[0], np.rot90(scene(height=48, width=64), -1)) < 3
    assert (loaded.picture.metadata, loaded.metadata_dropped) == ({"copyright": "A & B"}, ["GPS"])


def test_heic_keeps_ten_bits_alpha_and_its_colour_space():
    picture = load(SAMPLES / "ten_bit_p3.heic").picture
    assert (picture.mode, picture.bit_depth, picture.metadata["cICP"][0]) == ("RGBA", 10, 12)
    assert mean_error(picture.pixels[0], scene(4, np.uint16, height=64, width=66) >> 6) < 8


def test_photoshops_white_matte_is_taken_off_the_merged_image():
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 4, 1, 1, 8, 3) + bytes(8)
    layers = struct.pack(">IIh", 6, 2, -1)
    data = header + layers + bytes(2) + bytes([204, 229, 255, 51])
    assert first_frame(data).ravel().tolist() == [0, 125, 255, 51]


def test_heic_without_the_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(ImageError, match=r"eigenpress\[heic\]"):
        load(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


def test_deep_netpbm_is_not_narrowed():
    pixels = scene(3, np.uint16, 4095)
    picture = load(b"P6\n# a comment\n37 23\n4095\n" + pixels.astype(">u2").tobytes()).picture
    assert picture.bit_depth == 12
    assert_same(picture.pixels[0], pixels)
    assert first_frame(b"P2 2 1 15\n0 15\n").ravel().tolist() == [0, 255]
    assert_same(first_frame(saved(scene(1, np.float32), "PPM")), scene(1, np.float32))


def test_fits_keeps_its_values():
    unsigned, floats = scene(1, np.uint16), scene(3, np.float32)
    stored = (unsigned[::-1, :, 0].astype(int) - 32768).astype(np.int16)
    assert_same(first_frame(fits(stored, "BZERO   = 32768 / unsigned")), unsigned)
    assert_same(first_frame(fits(np.moveaxis(floats[::-1], -1, 0))), floats)


@pytest.mark.parametrize("change", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4")])
def test_npy_is_read_in_any_order(change):
    assert_same(first_frame(npy(change(scene(7, np.float32)))), scene(7, np.float32))


def test_a_pickle_in_npy_is_never_opened():
    with pytest.raises(ImageError, match="not object"):
        load(npy(np.array([[{"a": 1}]], object)))


@pytest.mark.parametrize(
    ("shape", "dtype", "frames_shape", "mode"),
    [
        ((4, 5), bool, (1, 4, 5, 1), "1"),
        ((4, 5, 4), "u1", (1, 4, 5, 4), "RGBA"),
        ((4, 5, 4), "u2", (1, 4, 5, 4), "bands"),
        ((2, 4, 5, 3), "f4", (2, 4, 5, 3), "RGB"),
    ],
)
def test_an_array_stays_on_its_device(xp, shape, dtype, frames_shape, mode):
    picture = load(xp.asarray(np.zeros(shape, dtype))).picture
    assert isinstance(picture.pixels, xp.ndarray)
    assert (picture.pixels.shape, picture.mode) == (frames_shape, mode)


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 5)), np.zeros((2, 2), complex)])
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(ImageError):
        load(array)


def test_the_holes_of_a_masked_array_become_no_data():
    picture = load(np.ma.masked_equal(np.array([[3, -9]], np.int16), -9)).picture
    assert picture.nodata == -9


def test_something_else_is_a_wrong_call():
    with pytest.raises(OptionError, match="not list"):
        load([[1, 2]])


@pytest.mark.parametrize(
    ("mode", "found"),
    [("P", "RGB"), ("PA", "RGBA"), ("HSV", "RGB"), ("CMYK", "CMYK"), ("F", "L"), ("I;16B", "L")],
)
def test_a_pillow_image_of_any_mode_is_taken(mode, found):
    assert load(Image.new(mode, (3, 2))).picture.mode == found


def test_a_pillow_image_in_lab_keeps_its_colour():
    image = Image.new("LAB", (3, 2), (100, 120, 140))
    assert opened(load(image).picture).getpixel((0, 0)) == (100, 120, 140)


def test_a_pillow_animation_gives_every_frame_and_is_left_where_it_was():
    image = Image.open(io.BytesIO(saved(FRAMES[0], "GIF", save_all=True, append_images=FRAMES[1:])))
    image.seek(1)
    assert mean_error(load(image).picture.pixels, np.stack(FRAMES)) == 0
    assert image.tell() == 1

import base64
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eigenpress.errors import OptionError
from eigenpress.picture import Picture
from eigenpress.viewer import previews
from eigenpress.viewer.previews import Comparison, preview, thumbnail

CHANNELS = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "CMYK": 4, "CMYKA": 5, "bands": 7, "bandsA": 3}


def picture(pixels, mode, **fields):
    pixels = pixels.reshape((1,) * (4 - pixels.ndim) + pixels.shape)
    return Picture(pixels=pixels, mode=mode, **{"bit_depth": 8 * pixels.itemsize} | fields)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 200, shape, np.uint8)


def opened(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def shown(source, layer="after", **where):
    return np.asarray(opened(json.loads(preview(source, source, **where))[layer]))


def with_error(source, at, amount):
    pixels = source.pixels.copy()
    pixels[at] += amount
    return replace(source, pixels=pixels)


def test_real_pixels_are_shown_without_loss():
    source = picture(noise(40, 60, 3), "RGB")
    decoded = with_error(source, (0, 7, 50, 1), 9)
    view = json.loads(preview(source, decoded))
    assert np.array_equal(opened(view["before"]), source.pixels[0])
    assert np.array_equal(opened(view["after"]), decoded.pixels[0])
    assert (view["largest_error"], view["worst_place"], view["note"]) == (9, [50, 7], None)
    assert np.argwhere(np.asarray(opened(view["heat"]))).tolist() == [[7, 50]]


def test_a_large_image_has_a_small_overview_and_exact_tiles(monkeypatch):
    monkeypatch.setattr(previews, "_STRIP_SAMPLES", 5000)
    source = picture(noise(150, 203, 3), "RGB")
    comparison = Comparison(source, with_error(source, (0, 149, 202, 0), 5), side=64)
    whole, corner = comparison.view(), comparison.view((3, 2))
    assert opened(whole["after"]).size == opened(whole["heat"]).size == (51, 38)
    assert np.argwhere(np.asarray(opened(whole["heat"]))).tolist() == [[37, 50]]
    assert whole["worst_place"] == (202, 149)
    assert np.array_equal(opened(corner["before"]), source.pixels[0, 128:, 192:])


@pytest.mark.parametrize(
    "where", [{"frame": 1}, {"frame": -1}, {"tile": (1, 0)}, {"tile": (0, -1)}]
)
def test_a_place_outside_the_image_is_refused(where):
    with pytest.raises(OptionError):
        shown(picture(noise(8, 8, 3), "RGB"), **where)


def test_dim_data_is_stretched_past_a_hot_pixel():
    pixels = np.tile(np.arange(1000, 1064, dtype=np.uint16), (64, 1))[..., None]
    pixels[0, 0] = 65535
    row = shown(picture(pixels, "L"))[5, :, 0]
    assert (row[0], row[-1]) == (0, 255)
    assert (np.diff(row.astype(int)) > 0).all()


@pytest.mark.parametrize(
    ("bit_depth", "dtype", "white"), [(16, "u2", 65535), (10, "u2", 1023), (32, "f4", 1)]
)
def test_a_deep_photo_looks_like_its_8_bit_copy(bit_depth, dtype, white):
    pixels = noise(16, 16, 3)
    deep = picture((pixels / 255 * white).astype(dtype), "RGB", bit_depth=bit_depth)
    assert np.array_equal(shown(deep), pixels)


def test_places_without_a_value_are_clear_and_leave_the_range_alone():
    pixels = np.linspace(5, 6, 400, dtype=np.float32).reshape(20, 20, 1)
    pixels[3, :4, 0] = np.nan, np.inf, -np.inf, -9999
    source = picture(pixels, "L", nodata=-9999)
    rgba = shown(source)
    assert np.argwhere(rgba[..., 3] == 0).tolist() == [[3, column] for column in range(4)]
    assert abs(int(rgba[10, 0, 0]) - 128) <= 2
    assert not shown(source, "heat").any()


def test_hidden_colour_is_no_error():
    pixels = noise(8, 8, 4)
    pixels[2, 2, 3] = 0
    source = picture(pixels, "RGBA")
    assert json.loads(preview(source, with_error(source, (0, 2, 2, 0), 50)))["largest_error"] == 0


def test_inks_are_shown_as_light():
    inks = np.array([[[0, 0, 0, 0], [255, 0, 0, 0], [0, 0, 0, 255]]], np.uint8)
    assert shown(picture(inks, "CMYK")).tolist() == [[[255, 255, 255], [0, 255, 255], [0, 0, 0]]]


def test_bands_are_named_and_an_error_in_any_band_shows():
    source = picture(noise(9, 9, 200).astype(np.uint16), "bands")
    view = json.loads(preview(source, with_error(source, (0, 1, 2, 199), 700)))
    assert view["note"].startswith("Bands 167, 101 and 34 of 200")
    assert view["largest_error"] == 700


def test_frames_count_on_through_later_pages():
    last = picture(noise(5, 6, 3), "RGB")
    document = picture(noise(2, 9, 9, 1), "L", more_pages=(last,))
    assert json.loads(preview(None, document))["frames"] == 3
    assert np.array_equal(shown(document, frame=1)[..., 0], document.pixels[1, ..., 0])
    assert np.array_equal(shown(document, frame=2), last.pixels[0])


def test_only_the_colour_profile_comes_along():
    secret = {"exif": b"Exif\0\0SERIAL-42", "xmp": b"<gps/>"}
    source = picture(noise(8, 8, 3), "RGB", profile=b"a profile", metadata=secret)
    after = opened(json.loads(preview(source, source))["after"])
    assert after.info["icc_profile"] == b"a profile"
    assert not secret.keys() & (after.info | Image.open(io.BytesIO(thumbnail(source))).info).keys()


def test_a_picture_on_the_device_gives_the_same_thumbnail(xp):
    source = picture(noise(300, 500, 3), "RGB")
    assert thumbnail(replace(source, pixels=xp.asarray(source.pixels))) == thumbnail(source)


@pytest.mark.filterwarnings("error")
@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    mode=st.sampled_from(sorted(CHANNELS)),
    dtype=st.sampled_from(["u1", "i1", "u2", "i2", "u4", "i8", "u8", "f2", "f4", "f8"]),
    height=st.sampled_from([1, 2, 31]),
    width=st.sampled_from([1, 5, 230]),
    nodata=st.sampled_from([None, 0, -1e300, float("nan")]),
    seed=st.integers(0, 3),
)
def test_any_bits_at_all_can_be_shown(mode, dtype, height, width, nodata, seed):
    shape = (2, height, width, CHANNELS[mode])
    raw = np.random.default_rng(seed).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    before, after = np.frombuffer(raw if seed else bytes(len(raw)), dtype).reshape(shape)
    source, decoded = (picture(pixels, mode, nodata=nodata) for pixels in (before, after))
    assert max(Image.open(io.BytesIO(thumbnail(decoded))).size) <= previews.THUMBNAIL_SIDE
    view = json.loads(preview(source, decoded), parse_constant=pytest.fail)
    assert {opened(view[layer]).size for layer in ("before", "after", "heat")} == {(width, height)}

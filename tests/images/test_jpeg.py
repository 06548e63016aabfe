import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from eigenpress.errors import ImageError
from eigenpress.images import load
from tests.images.making import (
    assert_same,
    first_frame,
    mean_error,
    opened,
    saved,
    scene,
    with_jpeg_segment,
)

LARGE = scene(height=96, width=128)
KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"keep_rgb": True}]


@pytest.mark.parametrize("settings", [*KINDS, {"subsampling": 1}, {"subsampling": 0}])
def test_pixels_are_those_that_pillow_gives(settings):
    data = saved(scene(), "JPEG", **settings)
    assert_same(first_frame(data), np.asarray(Image.open(io.BytesIO(data))))


def test_grey_stays_grey():
    assert load(saved(scene(1), "JPEG")).picture.mode == "L"


@pytest.mark.parametrize("stored_as", ["CMYK", "YCCK"])
def test_inks_are_not_inverted_and_black_is_not_alpha(stored_as):
    inks = scene(4)
    data = imagecodecs.jpeg8_encode(255 - inks, 98, colorspace="CMYK", outcolorspace=stored_as)
    picture = load(data).picture
    assert picture.mode == "CMYK"
    assert mean_error(picture.pixels[0], inks) < 2
    for format in (None, "jpeg"):
        assert opened(picture, format).mode == "CMYK"
        assert mean_error(np.asarray(opened(picture, format)), inks) < 2


def test_twelve_bits_and_lossless_sixteen_are_kept():
    twelve, sixteen = scene(1, np.uint16, 4095), scene(1, np.uint16)
    picture = load(imagecodecs.jpeg8_encode(twelve, 99, bitspersample=12)).picture
    assert picture.bit_depth == 12
    assert mean_error(picture.pixels[0], twelve) < 4
    lossless = imagecodecs.jpeg8_encode(sixteen, lossless=True, bitspersample=16)
    assert_same(first_frame(lossless), sixteen)


def test_a_preview_is_not_a_frame_but_a_second_view_is():
    def pair(second):
        return load(saved(scene(), "MPO", save_all=True, append_images=[Image.fromarray(second)]))

    phone, stereo = pair(scene(height=8, width=12)), pair(scene(seed=1))
    assert len(phone.picture.pixels) == 1
    assert not phone.picture.more_pages
    assert phone.metadata_dropped == ["embedded previews or gain maps"]
    assert mean_error(stereo.picture.pixels, np.stack([scene(), scene(seed=1)])) < 3


def test_a_motion_photo_gives_its_still_and_names_the_video():
    loaded = load(saved(scene(), "JPEG") + b"\0\0\0\x18ftypmp42" + b"\xff\xd8\xff video" * 9)
    assert mean_error(loaded.picture.pixels[0], scene()) < 3
    assert "video" in loaded.metadata_dropped[0]


@pytest.mark.parametrize("settings", KINDS)
@pytest.mark.parametrize("share", [0.02, 0.6, 0.98])
def test_a_cut_file_is_refused_though_its_thumbnail_is_whole(settings, share):
    thumbnail = b"JFXX\0\x10" + saved(scene(height=8, width=8), "JPEG")
    data = saved(LARGE, "JPEG", quality=98, **settings)
    with pytest.raises(ImageError, match="cut short"):
        load(with_jpeg_segment(data[: int(share * len(data))], 0xE0, thumbnail))


@pytest.mark.parametrize("settings", [{}, {"restart_marker_rows": 1}, {"keep_rgb": True}])
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(20000)], ids=["end marker", "zeros"])
def test_a_cut_file_that_was_closed_or_padded_is_refused(settings, ending):
    data = saved(LARGE, "JPEG", quality=98, **settings)
    with pytest.raises(ImageError, match="cut short"):
        load(data[: len(data) * 2 // 3] + ending)


def test_a_missing_end_marker_loses_nothing():
    data = saved(LARGE, "JPEG")
    assert_same(first_frame(data[:-2]), first_frame(data))


@pytest.mark.parametrize("settings", KINDS)
def test_true_mid_grey_is_not_taken_for_a_cut(settings):
    grey = np.full((40, 40, 3), 128, np.uint8)
    assert_same(first_frame(saved(grey, "JPEG", **settings)), grey)


def test_stray_bytes_between_segments_are_passed_over():
    data = saved(scene(), "JPEG")
    assert_same(first_frame(data.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1)), first_frame(data))

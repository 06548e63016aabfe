import io
import itertools
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from eigenpress.errors import ImageError
from eigenpress.images import encode, load
from tests.images.making import (
    assert_same,
    first_frame,
    mean_error,
    opened,
    saved,
    scene,
    tiff,
    tiff_pages,
)

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
LAYOUTS = [
    {"byteorder": ">"},
    {"bigtiff": True, "compression": "lzw"},
    {"tile": (16, 16), "compression": "zlib", "byteorder": ">"},
    {"rowsperstrip": 5, "compression": "zstd"},
]


def written(picture):
    data, suffix = encode(picture)
    assert suffix == ".tif"
    return tifffile.TiffFile(io.BytesIO(data))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("planar", [False, True])
def test_bands_of_every_type_and_layout_are_read_and_written_exactly(dtype, layout, planar):
    pixels = scene(5, dtype)
    stored, order = (np.moveaxis(pixels, -1, 0), "separate") if planar else (pixels, "contig")
    picture = load(tiff(stored, photometric="minisblack", planarconfig=order, **layout)).picture
    assert picture.mode == "bands"
    assert_same(picture.pixels[0], pixels)
    assert_same(written(picture).asarray(), pixels)


@pytest.mark.parametrize(
    ("channels", "photometric", "extras", "mode"),
    [
        (2, "minisblack", ["unassalpha"], "LA"),
        (2, "minisblack", ["unspecified"], "bands"),
        (3, "minisblack", ["unspecified"] * 2, "bands"),
        (4, "rgb", ["unassalpha"], "RGBA"),
        (4, "rgb", ["unspecified"], "bands"),
        (5, "rgb", ["unspecified", "unassalpha"], "bandsA"),
        (4, "separated", [], "CMYK"),
        (5, "separated", ["unassalpha"], "CMYKA"),
        (3, "cielab", [], "bands"),
    ],
)
def test_channels_keep_their_meaning(channels, photometric, extras, mode):
    settings = {
        "photometric": photometric,
        "extrasamples": extras or None,
        "planarconfig": "contig",
    }
    data = tiff(scene(channels, np.uint16), **settings)
    picture = load(data).picture
    assert picture.mode == mode
    before, after = (
        tifffile.TiffFile(io.BytesIO(each)).pages.first
        for each in (data, encode(picture, "tiff")[0])
    )
    assert (after.photometric, after.extrasamples) == (before.photometric, before.extrasamples)
    assert_same(after.asarray(), before.asarray())


def test_alpha_before_a_saved_selection_is_still_alpha():
    picture = load(
        tiff(scene(5), photometric="rgb", extrasamples=["unassalpha", "unspecified"])
    ).picture
    assert picture.has_alpha
    assert_same(picture.pixels[0], scene(5)[..., [0, 1, 2, 4, 3]])


def test_an_image_behind_its_thumbnail_is_found():
    thumbnail = (scene(height=8), {"subfiletype": 1, "subifds": 1})
    assert_same(first_frame(tiff_pages(thumbnail, (scene(), {"subfiletype": 0}))), scene())


def test_premultiplied_colour_is_divided_out():
    pixels = np.array([[[50, 25, 0, 51], [9, 9, 9, 255], [0, 0, 0, 0]]], np.uint8)
    found = first_frame(tiff(pixels, photometric="rgb", extrasamples=["assocalpha"]))
    assert found[0].tolist() == [[250, 125, 0, 51], [9, 9, 9, 255], [0, 0, 0, 0]]


@pytest.mark.parametrize("compression", ["raw", "group3", "group4", "tiff_ccitt", "packbits"])
@pytest.mark.parametrize("tags", [{}, {262: 0}, {262: 0, 266: 2}], ids=["plain", "white", "fax"])
def test_black_stays_black_in_a_scan(compression, tags):
    image = Image.fromarray(scene(1)[..., 0] > 100)
    data = saved(image, "TIFF", compression=compression, tiffinfo=tags)
    picture = load(data).picture
    assert (picture.mode, picture.bit_depth) == ("1", 1)
    wanted = np.asarray(Image.open(io.BytesIO(data)))
    for format in ("png", "tiff"):
        assert_same(np.asarray(opened(picture, format)), wanted)


def test_white_at_zero_is_turned_over():
    assert_same(first_frame(tiff(255 - scene(1)[..., 0], photometric="miniswhite")), scene(1))


def test_a_palette_is_looked_up():
    image = Image.fromarray(scene()).quantize(32)
    assert_same(first_frame(saved(image, "TIFF")), np.asarray(image.convert("RGB")))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("RGB", "jpeg"), ("YCbCr", "jpeg"), ("YCbCr", "tiff_lzw"), ("YCbCr", "raw")],
)
def test_luma_and_chroma_become_colour(mode, compression):
    data = saved(Image.fromarray(scene()).convert(mode), "TIFF", compression=compression)
    assert mean_error(first_frame(data), scene()) < 3


@pytest.mark.parametrize("depth", [10, 12, 14])
def test_packed_samples_keep_their_values_and_depth(depth):
    pixels = scene(1, np.uint16, 2**depth - 1)
    picture = load(tiff(pixels[..., 0], bitspersample=depth)).picture
    assert picture.bit_depth == depth
    assert written(picture).pages.first.bitspersample == depth
    assert_same(written(picture).asarray(), pixels[..., 0])
    assert_same(np.asarray(opened(picture, "png")) >> (16 - depth), pixels[..., 0])


def test_pages_of_mixed_sizes_are_all_kept_in_order():
    pages = [scene(seed=0), scene(seed=1), scene(1, height=9)[..., 0], scene(seed=2)]
    picture = load(tiff_pages(*((page, {}) for page in pages))).picture
    assert [len(run.pixels) for run in picture.runs] == [2, 1, 1]
    for page, wanted in zip(written(picture).pages, pages, strict=True):
        assert_same(page.asarray(), wanted)


def test_each_page_keeps_its_own_resolution():
    pages = [(scene(), {"resolution": (dpi, dpi)}) for dpi in (300, 600)]
    file = written(load(tiff_pages(*pages)).picture)
    assert [page.resolution for page in file.pages] == [(300, 300), (600, 600)]


def test_overviews_are_not_pages_and_a_mask_is_alpha():
    valid = scene(1)[..., 0] > 80
    mask = (valid, {"subfiletype": 4, "photometric": "mask"})
    loaded = load(tiff_pages((scene(), {}), mask, (scene(height=5, width=9), {"subfiletype": 1})))
    assert_same(loaded.picture.pixels, np.dstack([scene(), valid * np.uint8(255)])[None])
    assert "thumbnails or overviews" in loaded.metadata_dropped


@pytest.mark.parametrize(
    "settings", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}]
)
def test_a_microscope_stack_keeps_every_plane(settings):
    stack = np.stack([scene(1, np.uint16, seed=seed)[..., 0] for seed in range(6)])
    data = tiff(stack.reshape(3, 2, *stack.shape[1:]), metadata={"axes": "ZCYX"}, **settings)
    assert_same(load(data).picture.pixels[..., 0], stack)


def test_an_imagej_stack_keeps_its_axes_and_scale():
    stack = np.zeros((3, 2, 8, 9), np.uint16)
    metadata = {"axes": "ZCYX", "unit": "um", "spacing": 0.5}
    file = written(load(tiff(stack, imagej=True, resolution=(4, 4), metadata=metadata)).picture)
    assert (file.series[0].shape, file.series[0].axes) == (stack.shape, "ZCYX")
    assert (file.imagej_metadata["unit"], file.pages.first.resolution) == ("um", (4, 4))


@pytest.mark.parametrize(("dtype", "nodata"), [("i2", "-9999"), ("u1", "0"), ("f4", "nan")])
def test_georeferencing_and_no_data_reach_the_reconstruction(dtype, nodata):
    tags = [
        (33550, "d", 3, (30.0, 30.0, 0.0)),
        (33922, "d", 6, (0.0, 0.0, 0.0, 500000.125, 4100000.5, 0.0)),
        (34735, "H", 12, (1, 1, 0, 2, 1026, 34737, 14, 0, 3072, 0, 1, 32633)),
        (34737, "s", 0, "WGS 84 / UTM |"),
        (42113, "s", 0, nodata),
    ]
    data = tiff(scene(1, dtype)[..., 0], extratags=tags)
    before, after = tifffile.TiffFile(io.BytesIO(data)), written(load(data).picture)
    assert after.geotiff_metadata == before.geotiff_metadata
    assert after.geotiff_metadata["ModelTiepoint"][3] == 500000.125
    assert after.pages.first.tags[42113].value == nodata


def test_nan_and_infinity_stay_in_place():
    pixels = scene(1, np.float32)
    pixels[0, :3, 0] = np.nan, np.inf, -np.inf
    picture = load(tiff(pixels[..., 0], compression="zlib", predictor=True)).picture
    assert_same(written(picture).asarray(), pixels[..., 0])


def test_a_raw_file_is_refused_and_its_preview_is_not_passed_off_as_the_photo():
    sensor = (scene(1, np.uint16)[..., 0], {"photometric": "cfa"})
    with pytest.raises(ImageError, match="raw file"):
        load(tiff_pages((scene(height=8), {"subfiletype": 1, "subifds": 1}), sensor))


def test_a_cut_between_pages_is_refused():
    data = tiff_pages((scene(), {}), (scene(), {}))
    second = tifffile.TiffFile(io.BytesIO(data)).pages[1].offset
    for end in (second, second + 20):
        with pytest.raises(ImageError, match="cut short"):
            load(data[:end])


def test_pages_that_link_in_a_circle_end():
    data = bytearray(tiff_pages((scene(), {}), (scene(seed=1), {})))
    pages = tifffile.TiffFile(io.BytesIO(data)).pages
    struct.pack_into("<I", data, pages.next_page_offset, pages.first.offset)
    assert len(load(bytes(data)).picture.pixels) == 2


@pytest.mark.parametrize(
    "shape", list(itertools.product([1, 3], [1, 3], [1, 3, 4], [1, 2, 3, 4, 5]))
)
@pytest.mark.parametrize("dtype", ["u1", "f4", "?"])
def test_no_shape_is_mistaken_for_another(shape, dtype):
    picture = load(np.random.default_rng(0).integers(0, 9, shape).astype(dtype)).picture
    again = load(encode(picture, "tiff")[0]).picture
    assert again.mode == picture.mode
    assert_same(again.pixels, picture.pixels)

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from eigenpress.images import encode, load
from tests.images.making import (
    exif,
    first_frame,
    mean_error,
    opened,
    saved,
    scene,
    tiff,
    with_jpeg_segment,
    with_png_chunk,
)

SOURCES = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"]
TARGETS = ["png", "tiff", "jpeg", "webp"]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
DATE, RIGHTS, DETAILS, GPS = "2021:06:05 04:03:02", "© 2021 Café Studio", 34665, 34853
CAMERA = {
    271: "SecretMaker",
    274: 6,
    282: 300,
    283: 200,
    296: 2,
    33432: RIGHTS.encode(),
    DETAILS: {36867: DATE, 36881: "+02:00", 42033: "SecretSerial"},
    GPS: {1: "N", 2: (48.0, 51.0, 30.0), 18: "SecretDatum"},
}
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" city="SecretCity"/></x:xmpmeta>'


def photo(format):
    data = saved(scene(), format, exif=exif(CAMERA), icc_profile=PROFILE, xmp=XMP)
    return (
        with_png_chunk(data, b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + XMP)
        if format == "PNG"
        else data
    )


@pytest.mark.parametrize("format", SOURCES)
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("through_pillow", [False, True])
def test_orientation_is_applied_once(format, orientation, through_pillow):
    image = Image.fromarray(scene())
    image.info["exif"] = exif({274: orientation})
    upright = np.asarray(ImageOps.exif_transpose(image))
    quality = {} if format == "TIFF" else {"quality": 95}
    data = saved(scene(), format, exif=image.info["exif"], **quality)
    picture = load(
        Image.open(io.BytesIO(data)) if through_pillow else data, keep_metadata=True
    ).picture
    assert mean_error(picture.pixels[0], upright) < 2
    assert mean_error(np.asarray(ImageOps.exif_transpose(opened(picture))), upright) < 2


def test_a_photo_of_several_tiles_is_turned_whole():
    pixels = scene(height=300, width=530)
    assert (first_frame(saved(pixels, "PNG", exif=exif({274: 8}))) == np.rot90(pixels)).all()


def test_orientation_is_found_after_the_pixels_and_in_xmp_alone():
    late = with_png_chunk(saved(scene(), "PNG"), b"eXIf", exif({274: 6})[6:], at_end=True)
    for data in (late, saved(scene(), "JPEG", xmp=XMP)):
        assert mean_error(first_frame(data), np.rot90(scene(), -1)) < 3


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("target", TARGETS)
def test_profile_resolution_date_and_copyright_go_on_and_nothing_else(source, target):
    loaded = load(photo(source))
    assert {"GPS", "serial numbers", "EXIF"} <= set(loaded.metadata_dropped)
    data, _ = encode(loaded.picture, target)
    assert b"Secret" not in data
    image = Image.open(io.BytesIO(data))
    tags = image.getexif()
    assert GPS not in tags
    assert image.info["icc_profile"] == PROFILE
    # Pillow, which made the source, keeps accents in only some formats.
    assert tags[33432].encode("latin-1").decode() == (
        RIGHTS if source not in ("AVIF", "TIFF") else "?? 2021 Caf?? Studio"
    )
    assert tags.get_ifd(DETAILS) == {36867: DATE, 36881: "+02:00"}
    assert image.info.get("dpi", (tags.get(282), tags.get(283))) == pytest.approx(
        (200, 300), abs=0.02
    )


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("target", TARGETS)
def test_keep_metadata_keeps_the_rest(source, target):
    loaded = load(photo(source), keep_metadata=True)
    assert loaded.metadata_dropped == []
    image = opened(loaded.picture, target)
    tags = image.getexif()
    assert tags.get(274, 1) == 1
    assert (tags[271], tags.get_ifd(DETAILS)[42033]) == ("SecretMaker", "SecretSerial")
    assert tags.get_ifd(GPS)[2] == (48, 51, 30)
    assert source == "TIFF" or image.info["xmp"] == XMP.replace(b'"6"', b'"1"')


def test_date_and_copyright_are_found_in_xmp_iptc_and_text():
    rights = '<dc:rights><rdf:Alt><rdf:li xml:lang="x">A &amp; B</rdf:li></rdf:Alt></dc:rights>'
    xmp = f'<rdf:Description photoshop:DateCreated="2021-06-05T04:03:02">{rights}'.encode()
    records = b"\x1c\x02\x37\0\x0820210605\x1c\x02\x3c\0\x06040302\x1c\x02\x74\0\x05A & B"
    iptc = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    text = PngImagePlugin.PngInfo()
    text.add_text("Copyright", "A & B", zip=True)
    text.add_itxt("Creation Time", DATE)
    for data in (
        saved(scene(), "JPEG", xmp=xmp),
        with_jpeg_segment(saved(scene(), "JPEG"), 0xED, iptc),
        saved(scene(), "PNG", pnginfo=text),
    ):
        assert load(data).picture.metadata == {"date": DATE, "copyright": "A & B"}


def test_exif_written_as_png_text_is_read_and_dropped():
    block = exif(CAMERA)
    text = f"Raw profile type exif\0\nexif\n{len(block):8}\n{block.hex()}\n".encode()
    loaded = load(with_png_chunk(saved(scene(), "PNG"), b"tEXt", text))
    assert loaded.picture.pixels.shape[1:3] == (37, 23)
    assert "GPS" in loaded.metadata_dropped


@pytest.mark.parametrize("target", ["png", "tiff", "jpeg"])
def test_comments_are_dropped_unless_kept(target):
    for data in (saved(scene(), "JPEG", comment="Secret"), tiff(scene(), description="Secret")):
        assert "text" in load(data).metadata_dropped
        assert b"Secret" not in encode(load(data).picture, target)[0]
        assert b"Secret" in encode(load(data, keep_metadata=True).picture, target)[0]


def test_a_camera_that_only_names_adobe_rgb_gets_its_profile():
    picture = load(saved(scene(), "JPEG", exif=exif({DETAILS: {40965: {1: "R03"}}}))).picture
    profile = ImageCms.ImageCmsProfile(io.BytesIO(picture.profile)).profile
    assert profile.green_colorant[0] == pytest.approx((0.2053, 0.6257, 0.0609), abs=0.001)


def test_a_profile_in_several_jpeg_segments_is_joined():
    profile = PROFILE + np.random.default_rng(0).bytes(200_000)
    assert load(saved(scene(), "JPEG", icc_profile=profile)).picture.profile == profile


def test_gamma_reaches_png_as_it_is_and_other_formats_as_a_profile():
    picture = load(
        with_png_chunk(saved(scene(), "PNG"), b"gAMA", struct.pack(">I", 100000))
    ).picture
    assert opened(picture).info["gamma"] == 1
    linear = ImageCms.ImageCmsProfile(io.BytesIO(opened(picture, "jpeg").info["icc_profile"]))
    grey = Image.new("RGB", (1, 1), (128, 128, 128))
    shown = ImageCms.profileToProfile(grey, linear, ImageCms.createProfile("sRGB"))
    assert shown.getpixel((0, 0)) == pytest.approx((188, 188, 188), abs=1)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Truncated", "ignore:Possibly corrupt")
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("length", [8, 12, 20, 60, 130, 200])
def test_broken_exif_never_costs_the_pixels(keep, length):
    data = with_jpeg_segment(saved(scene(), "JPEG"), 0xE1, exif(CAMERA)[:length])
    picture = load(data, keep_metadata=keep).picture
    for target in TARGETS:
        assert load(encode(picture, target)[0]).picture.pixels.size == scene().size

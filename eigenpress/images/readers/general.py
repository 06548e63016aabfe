"""Pillow's images, and the formats that Pillow reads well: BMP, TGA, ICO and many more."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from eigenpress.errors import ImageError, LimitError, NotAnImageError
from eigenpress.images.exif import PREFIX, as_text
from eigenpress.images.metadata import COPYRIGHT_TEXT, DATE_TEXT
from eigenpress.images.page import Page, Tags, still
from eigenpress.images.signatures import HEAD_BYTES, describe_other, format_of
from eigenpress.limits import Limits
from eigenpress.picture import Mode, Picture

# These need an outside program or handler, or would claim files that are not theirs.
_NOT_READ = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG", "IPTC", "EIGP"}
_ANIMATED = {"GIF", "WEBP", "PNG", "AVIF", "FLI", "EIGP"}
_TEXTS = {"comment": "Comment", COPYRIGHT_TEXT: COPYRIGHT_TEXT, DATE_TEXT: DATE_TEXT}
_MODES: dict[str, Mode] = {"1": "1", "CMYK": "CMYK"}
_CONVERSIONS = {"PA": "RGBA", "RGBa": "RGBA", "La": "LA"}
_CONVERSIONS |= dict.fromkeys(("P", "RGBX", "YCbCr", "HSV"), "RGB")


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    image = opened(data)
    if image.format == "SGI" and data[3] == 2 and image.mode != "I;16":
        raise ImageError("16-bit SGI files cannot be read in full; save it as PNG or TIFF")
    pages = list(pages_of(image, limits))
    if image.format in ("ICO", "ICNS") and len(image.info.get("sizes", ())) > 1:
        pages[0].tags.lost.append("smaller icon sizes")
    yield from pages


def opened(data: bytes) -> Any:
    """`Image.open`, but with our limits in place of Pillow's, which refuse a 200 MP photo."""
    head = data[:HEAD_BYTES]
    tried = set(_NOT_READ)
    for register in (Image.preinit, Image.init):
        register()
        for name in [name for name in Image.ID if name not in tried]:
            tried.add(name)
            factory, accepts = Image.OPEN[name]
            try:
                if accepts is None or accepts(head[:16]) is True:
                    return factory(io.BytesIO(data), "")
            except Image.DecompressionBombError as error:
                raise LimitError(f"the image is past Pillow's limit for {name}: {error}") from error
            except Exception:  # Some signatures are so short that plain text can match them.
                continue
    if format_of(head):
        raise ImageError("the file is damaged or cut short")
    raise NotAnImageError(describe_other(head))


def pages_of(image: Any, limits: Limits) -> Iterator[Page]:
    # Photoshop's "frames" are its layers, and a phone's second JPEG is its preview.
    count = 1 if image.format in ("PSD", "MPO") else getattr(image, "n_frames", 1)
    channels = 3 + image.has_transparency_data if image.mode == "P" else len(image.getbands())
    limits.check_shape(count, image.height, image.width, channels)
    if count == 1:
        yield current_page(image)
        return
    position = image.tell()
    try:
        yield from _animation(image, count) if image.format in _ANIMATED else _book(image, limits)
    finally:
        image.seek(position)


def current_page(image: Any) -> Page:
    # In this order: loading turns a TIFF upright, and finds a PNG's last chunks.
    return Page(_frame(image), tags_of(image))


def tags_of(image: Any) -> Tags:
    info = image.info
    xmp = info.get("xmp") or info.get("XML:com.adobe.xmp")
    tags = Tags(xmp=xmp.encode() if isinstance(xmp, str) else xmp)
    if hasattr(image, "tag_v2"):
        from eigenpress.images.readers.tiff_tags import descriptive_exif

        tags.exif, tags.orientation = descriptive_exif(image.getexif()), 1
    else:
        tags.exif = (info.get("exif") or b"").removeprefix(PREFIX)
    if dpi := info.get("dpi"):
        tags.set_resolution(float(dpi[0]), float(dpi[1]), None if tuple(dpi) == (1, 1) else 1)
    for key, name in _TEXTS.items():
        if value := info.get(key):
            tags.text[name] = value if isinstance(value, str) else as_text(value)
    return tags


def _frame(image: Any) -> Picture:
    profile = image.info.get("icc_profile") or None
    image.load()
    if image.mode == "LAB":
        pixels = np.asarray(image)
        return still(
            pixels ^ np.array([0, 128, 128], np.uint8), "bands", metadata={"photometric": 8}
        )
    key = image.info.get("transparency")
    if image.mode.startswith("I") and isinstance(key, int):
        grey = np.asarray(image).astype(np.uint16)
        return still(np.dstack([grey, (grey != key) * np.uint16(65535)]), profile=profile)
    if image.has_transparency_data and image.mode in ("1", "L", "P", "RGB"):
        image = image.convert("LA" if image.mode in ("1", "L") else "RGBA")
    elif image.mode in _CONVERSIONS:
        image = image.convert(_CONVERSIONS[image.mode])
    bilevel = image.mode == "1"
    pixels = np.asarray(image.convert("L") if bilevel else image)
    return still(pixels, _MODES.get(image.mode), 1 if bilevel else None, profile=profile)


def _animation(image: Any, count: int) -> Iterator[Page]:
    image.seek(0)
    loop, tags, profile = image.info.get("loop"), tags_of(image), image.info.get("icc_profile")
    first = int(image.info.get("default_image", False))
    width, height = image.size
    pixels = np.empty((count - first, height, width, 4), np.uint8)
    durations = []
    for index in range(first, count):
        image.seek(index)
        # Pillow grows a GIF for a frame that overhangs it; browsers cut the frame.
        pixels[index - first] = np.asarray(image.convert("RGBA"))[:height, :width]
        durations.append(float(image.info.get("duration", 0)))
    # Encoders use transparency to skip unchanged pixels, so only the shown frames tell.
    mode: Mode = "RGBA" if pixels[..., 3].min() < 255 else "RGB"
    picture = still(pixels[0], mode, profile=profile or None, durations=tuple(durations))
    plays = (1 if image.format == "GIF" else 0) if loop is None else loop
    yield Page(replace(picture, pixels=pixels[..., : len(mode)], loop=plays), tags)


def _book(image: Any, limits: Limits) -> Iterator[Page]:
    samples = 0
    for index in range(image.n_frames):
        image.seek(index)
        samples += image.height * image.width * len(image.getbands())
        limits.check_samples(samples)
        yield current_page(image)

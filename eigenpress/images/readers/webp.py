"""WebP, still and animated."""

import io
from collections.abc import Iterator

import imagecodecs
from PIL.WebPImagePlugin import WebPImageFile

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, still
from eigenpress.images.readers.general import pages_of, tags_of
from eigenpress.limits import Limits


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    if data[12:16] == b"VP8X":  # Opening allocates this canvas.
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        limits.check_shape(1, height, width, 3)
    if int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise ImageError("the WebP is cut short")
    image = WebPImageFile(io.BytesIO(data))
    if data[12:16] == b"VP8X" and data[20] & 0x2:  # animated
        yield from pages_of(image, limits)
        return
    limits.check_shape(1, image.height, image.width, len(image.mode))
    # This skips Pillow's three copies of the pixels.
    pixels = imagecodecs.webp_decode(data, hasalpha=image.mode == "RGBA")
    yield Page(still(pixels, profile=image.info.get("icc_profile")), tags_of(image))

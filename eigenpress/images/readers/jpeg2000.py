"""JPEG 2000, boxed or bare, at any depth and with any number of bands."""

import re
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np

from eigenpress.errors import ImageError
from eigenpress.images.exif import PREFIX
from eigenpress.images.page import Page, Tags, still
from eigenpress.images.readers.boxes import top_boxes
from eigenpress.limits import Limits
from eigenpress.picture import Mode

_START = b"\xff\x4f\xff\x51"
_CMYK = b"colr\x01\0\0\0\0\0\x0c"
_GEOTIFF_BOX = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_EXIF_BOX = b"JpgTiffExif->JP2"


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    boxed = not data.startswith(_START)
    boxes = list(top_boxes(data)) if boxed else [(b"jp2c", data)]
    header, stream = (dict(boxes).get(kind, b"") for kind in (b"jp2h", b"jp2c"))
    if not stream.startswith(_START) or b"\xff\xd9" not in stream[-64:]:
        raise ImageError("the JPEG 2000 is cut short")
    right, bottom, left, top, *_, channels, precision = struct.unpack_from(">8IHB", stream, 8)
    limits.check_shape(1, bottom - top, right - left, 4 if b"pclr" in header else channels)

    profile = None
    if match := re.search(rb"(....)colr[\x02\x03]..", header, re.DOTALL):
        profile = header[match.end() : match.start() + int.from_bytes(match[1])]
    # From the whole file OpenJPEG would convert to sRGB, and lose what lies outside it.
    as_stored = (profile or _CMYK in header) and b"pclr" not in header
    pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(stream if as_stored else data, planar=False))
    depth = (precision & 0x7F) + 1
    mode: Mode | None = None
    if _CMYK in header and channels == 4:
        mode = "CMYK"
    elif channels in (2, 4) and b"cdef" not in header and (boxed or depth != 8):
        mode = "bands"
    narrow = pixels.dtype == np.uint16 and depth > 8
    picture = still(pixels, mode, depth if narrow else None, profile=profile)
    yield Page(picture, _tags(header, boxes))


def _tags(header: bytes, extras: list[tuple[bytes, bytes]]) -> Tags:
    tags = Tags()
    if match := re.search(rb"res[cd](.{10})", header, re.DOTALL):
        y, y_over, x, x_over, y_power, x_power = struct.unpack(">4H2b", match[1])
        if x_over and y_over:
            tags.set_resolution(x / x_over * 10.0**x_power, y / y_over * 10.0**y_power, 0.0254)
    for kind, body in extras:
        name, content = body[:16], body[16:]
        if name == _GEOTIFF_BOX:
            from eigenpress.images.readers.tiff_tags import georeferencing_in

            tags.kept |= georeferencing_in(content)
        elif name == _EXIF_BOX:
            tags.exif = content.removeprefix(PREFIX)
        elif name == _XMP_BOX:
            tags.xmp = content
        elif kind in (b"uuid", b"xml ", b"asoc"):
            tags.lost.append("other JPEG 2000 boxes")
    return tags

"""WebP. Stills skip Pillow, which would copy the pixels three times and refuse large ones."""

import struct
from collections.abc import Iterator

import imagecodecs

from eigenpress.errors import ImageError
from eigenpress.images.exif import PREFIX
from eigenpress.images.page import Page, Tags, still
from eigenpress.limits import Limits


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    chunks = dict(_chunks(data))
    height, width, has_alpha = _header(chunks)
    limits.check_shape(1, height, width, 3 + has_alpha)
    if b"ANIM" in chunks:
        from eigenpress.images.readers.general import opened, pages_of

        yield from pages_of(opened(data), limits)
        return
    profile, exif, xmp = (bytes(chunks.get(kind, b"")) for kind in (b"ICCP", b"EXIF", b"XMP "))
    picture = still(imagecodecs.webp_decode(data, hasalpha=has_alpha), profile=profile or None)
    yield Page(picture, Tags(exif=exif.removeprefix(PREFIX), xmp=xmp))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start, end = 12, int.from_bytes(data[4:8], "little") + 8
    if end > len(data):
        raise ImageError("the WebP is cut short")
    while start + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, start)
        yield kind, memoryview(data)[start + 8 : start + 8 + size]
        start += 8 + size + size % 2


def _header(chunks: dict[bytes, memoryview]) -> tuple[int, int, bool]:
    """Height, width, and whether there is alpha."""
    lossless = int.from_bytes(chunks.get(b"VP8L", b"")[1:5], "little")
    has_alpha = b"ALPH" in chunks or bool(lossless >> 28 & 1)
    if canvas := chunks.get(b"VP8X"):
        width, height = (int.from_bytes(canvas[at : at + 3], "little") + 1 for at in (4, 7))
    elif b"VP8L" in chunks:
        width, height = (lossless & 0x3FFF) + 1, (lossless >> 14 & 0x3FFF) + 1
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
    return height, width, has_alpha

"""The layout of a PNG file, for its reader and its writer."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from isal import isal_zlib

from eigenpress.errors import ImageError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")
FRAME = struct.Struct(">IIIIIHHBB")
PALETTE = 3
CHANNELS = {0: 1, 2: 3, PALETTE: 1, 4: 2, 6: 4}
"""Samples in a stored pixel, by colour type."""
COLOUR_CHUNKS = (b"cICP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI")
"""What says how to show the values. Each is kept in `Picture.metadata` under its own name."""
XMP_KEY = "XML:com.adobe.xmp"
METRES_PER_INCH = 0.0254

_NEEDED = (b"tRNS", b"acTL", b"fcTL", b"fdAT")


class Header(NamedTuple):
    width: int
    height: int
    depth: int
    colour: int
    compression: int = 0
    filtering: int = 0
    interlaced: int = 0


class Frame(NamedTuple):
    sequence: int
    width: int
    height: int
    left: int
    top: int
    delay: int
    ticks_per_second: int
    disposal: int = 0
    blending: int = 0


def chunk(kind: bytes, *bodies: Any) -> list[Any]:
    """The pieces of one chunk, to be joined with the rest in a single copy."""
    checksum = isal_zlib.crc32(kind)
    for body in bodies:
        checksum = isal_zlib.crc32(body, checksum)
    return [sum(map(len, bodies)).to_bytes(4), kind, *bodies, checksum.to_bytes(4)]


def chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each whole chunk. One with a bad checksum is passed over if the pixels don't need it."""
    view, start = memoryview(data), len(SIGNATURE)
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        end = start + 8 + length
        if kind == b"IEND" or end + 4 > len(data):
            return
        if isal_zlib.crc32(view[start + 4 : end]) == int.from_bytes(view[end : end + 4]):
            yield kind, view[start + 8 : end]
        elif kind[:1].isupper() or kind in _NEEDED:
            raise ImageError("the PNG is damaged: a checksum is wrong")
        start = end + 4

"""Finding properties among the boxes of AVIF, HEIC and JPEG 2000 files."""

import re
import struct
from collections.abc import Iterator

from eigenpress.images.page import Tags

_SRGB_PRIMARIES, _SRGB_TRANSFERS = (1, 2), (1, 2, 6, 13)


def top_boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kind and body of each outermost box but `mdat`, so that no search strays into pixels."""
    start = 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + (16 if size == 1 else 8)
        size = int.from_bytes(data[start + 8 : body]) if size == 1 else size
        start = start + size if size >= 8 else len(data)
        if kind != b"mdat":
            yield kind, data[body:start]


def note_colour(tags: Tags, boxes: bytes, has_profile: bool) -> None:
    """Keep a colour space that is given by its code points, and name what is left behind."""
    match = re.search(rb"colrnclx\0(.)\0(.)", boxes, re.DOTALL)
    if match and not has_profile:
        primaries, transfer = match[1][0], match[2][0]
        if primaries not in _SRGB_PRIMARIES or transfer not in _SRGB_TRANSFERS:
            # 2 is "unspecified". The last two bytes say full-range RGB.
            codes = [1 if primaries == 2 else primaries, 13 if transfer == 2 else transfer, 0, 1]
            tags.kept["cICP"] = bytes(codes)
    if re.search(rb"tmap|urn:com:apple:photo|hevc:2015:auxid:2|auxiliary:depth", boxes):
        tags.lost.append("depth or gain maps")

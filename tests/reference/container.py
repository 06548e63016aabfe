"""As much of docs/format.md as it takes to reach a file's `patch` payloads."""

import zlib
from dataclasses import dataclass

import numpy as np

from tests.reference.fields import Fields

TYPES = ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8")
MODES_WITH_ALPHA = (2, 4, 6, 8)
PATCH = 2


@dataclass
class Page:
    frames: int
    shape: tuple  # height, width, and channels without alpha
    dtype: np.dtype
    low: float
    high: float
    payload: bytes


def patch_pages(data):
    assert zlib.crc32(data[:-4]) == int.from_bytes(data[-4:], "little"), "a wrong checksum"
    fields = Fields(data[:-4])
    assert fields.take(5) == b"EIGP\x01", "not a file of version 1"
    pages = []
    while fields.remaining:
        tag = fields.take(1).decode()
        if tag == "H":
            pages.append({})
        pages[-1][tag] = Fields(fields.sized())
    return [_page(sections) for sections in pages]


def _page(sections):
    frames, height, width, channels, mode, kind = (sections["H"].varint() for _ in range(6))
    shape = (height, width, channels - (mode in MODES_WITH_ALPHA))
    dtype = np.dtype(TYPES[kind])
    lossy = sections["L"]
    has_bounds, method = divmod(lossy.take(1)[0], 128)
    assert method == PATCH, "another method"
    low, high = (float(lossy.number(dtype)) for _ in range(2)) if has_bounds else (0, 255)
    return Page(frames, shape, dtype, low, high, lossy.rest())

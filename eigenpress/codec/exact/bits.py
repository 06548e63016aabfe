"""One bit a sample under LZMA: for scans and masks that hold only 0 and 255."""

import lzma
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.entropy.fields import damaged

# The whole byte to the left is the best context for a row of packed bits.
_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 2**20, "lc": 4, "lp": 0, "pb": 0}]


def fits(strip: NDArray[Any]) -> bool:
    rows = (strip[len(strip) // 2], strip)  # The first spares a photo the second.
    return strip.dtype == np.uint8 and all(((part == 0) | (part == 255)).all() for part in rows)


def encode(strip: NDArray[Any]) -> bytes:
    packed = np.packbits(strip.reshape(len(strip), -1), axis=1)
    return lzma.compress(packed.tobytes(), lzma.FORMAT_RAW, filters=_FILTERS)


def decode(body: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    row = math.prod(shape[1:])
    length = shape[0] * math.ceil(row / 8)
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_FILTERS)
    try:
        packed = np.frombuffer(unpacker.decompress(body, length + 1), np.uint8)
    except lzma.LZMAError as error:
        raise damaged("an LZMA stream is invalid") from error
    if len(packed) != length or not unpacker.eof or dtype != np.uint8:
        raise damaged("a strip has the wrong length")
    bits = np.unpackbits(packed.reshape(shape[0], -1), axis=1, count=row)
    return (bits * np.uint8(255)).reshape(shape)

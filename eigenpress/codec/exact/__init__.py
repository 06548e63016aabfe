"""The `exact` method: lossless library codecs, over strips of rows that decode on their own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.exact.care import QUICK, Care
from eigenpress.codec.exact.strip import decode_strip, encode_strip
from eigenpress.codec.exact.webp import MAX_SIDE
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized, varints

# Keeps the codecs' working memory to a few hundred MB, and still holds a 5K screenshot whole.
_STRIP_BYTES = 64 * 2**20
# Small frames share a strip of this size, so that each can copy from those before it.
_SHARED_STRIP_BYTES = 16 * 2**20


def encode(samples: NDArray[Any], care: Care = QUICK) -> bytes:
    """Pack a host array of (frames, height, width, channels), bit for bit."""
    _, height, width, channels = samples.shape
    rows = samples.reshape(-1, width, channels)
    # WebP works on four bytes a pixel, however few the image has.
    row_bytes = width * max(4, channels * samples.itemsize)
    step = max(height, _SHARED_STRIP_BYTES // row_bytes // height * height)
    step = max(1, min(step, _STRIP_BYTES // row_bytes, MAX_SIDE, len(rows)))
    strips = (encode_strip(rows[top : top + step], care) for top in range(0, len(rows), step))
    return varints([step]) + b"".join(map(sized, strips))


def decode(
    body: bytes, shape: tuple[int, int, int, int], dtype: np.dtype[Any], frames: range
) -> NDArray[Any]:
    """The given frames of what `encode` packed."""
    count, height, width, channels = shape
    reader, total = FieldReader(body), count * height
    step = reader.varint()
    if not 1 <= step <= total:
        raise damaged("its strips have no possible height")
    strips = {top: bytes(reader.sized()) for top in range(0, total, step)}
    reader.finish()

    first, last = frames.start * height, frames.stop * height
    rows = np.empty((last - first, width, channels), dtype)
    for top in range(first - first % step, last, step):
        strip = decode_strip(strips[top], (min(step, total - top), width, channels), dtype)
        wanted = strip[max(0, first - top) : last - top]
        rows[max(0, top - first) :][: len(wanted)] = wanted
    return rows.reshape(len(frames), height, width, channels)

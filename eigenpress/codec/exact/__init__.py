"""The `exact` method: lossless library codecs, over strips of rows that decode on their own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.exact.care import QUICK, Care
from eigenpress.codec.exact.strip import decode_strip, encode_strip
from eigenpress.codec.exact.webp import MAX_SIDE
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized, varints
from eigenpress.kernels.lanes.threads import share_out

# Small frames share a strip of this size, so that each can copy from those before it.
_SHARED_STRIP_BYTES = 16 * 2**20


def encode(samples: NDArray[Any], care: Care = QUICK) -> bytes:
    """Pack a host array of (frames, height, width, channels), bit for bit."""
    _, height, width, channels = samples.shape
    rows = samples.reshape(-1, width, channels)
    # WebP works on four bytes a pixel, however few the image has.
    row_bytes = width * max(4, channels * samples.itemsize)
    step = max(height, _SHARED_STRIP_BYTES // row_bytes // height * height)
    step = max(1, min(step, care.strip_bytes // row_bytes, MAX_SIDE, len(rows)))
    strips = dict.fromkeys(range(0, len(rows), step), b"")

    def pack(top: int) -> None:
        strips[top] = sized(encode_strip(rows[top : top + step], care))

    _on_all_cores(pack, range(0, len(rows), step))
    return varints([step]) + b"".join(strips.values())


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

    def unpack(top: int) -> None:
        strip = decode_strip(strips[top], (min(step, total - top), width, channels), dtype)
        wanted = strip[max(0, first - top) : last - top]
        rows[max(0, top - first) :][: len(wanted)] = wanted

    _on_all_cores(unpack, range(first - first % step, last, step))
    return rows.reshape(len(frames), height, width, channels)


def _on_all_cores(work: Callable[[int], None], tops: range) -> None:
    def run(first: int, stop: int) -> None:
        for top in tops[first:stop]:
            work(top)

    share_out(run, len(tops), grain=1)

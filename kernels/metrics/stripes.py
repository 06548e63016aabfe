"""Images in the form that the metrics' lanes read, with no large copy on the way."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import routine

_SAMPLES_IN_A_COPY = 2**22
_FEWEST_ROWS = 16


class Stripe(NamedTuple):
    """The same rows of every frame, as contiguous (frames, rows × width × channels) arrays."""

    original: Array
    decoded: Array
    counted: Array
    """Bytes, or a placeholder if not `is_masked`."""
    is_masked: bool
    rows: int


def sum_type(original: Array, decoded: Array) -> Any:
    """float32 adds up to 256 squares of 8-bit differences exactly, and twice as fast."""
    return np.float32 if original.dtype == decoded.dtype == np.uint8 else np.float64


def stripes(
    original: Array, decoded: Array, counted: Array | None, overlap: int = 0
) -> Iterator[Stripe]:
    xp = namespace_of(original)
    if original.shape != decoded.shape:
        raise ValueError(f"the shapes differ: {original.shape} and {decoded.shape}")
    *outer, height, width, channels = original.shape
    dtype = np.promote_types(original.dtype, decoded.dtype)
    if dtype == np.float16:  # numba has no such type.
        dtype = np.dtype(np.float32)
    is_ready = all(a.flags.c_contiguous and a.dtype == dtype for a in (original, decoded))
    step = height
    if xp is np and not (is_ready and counted is None):
        step = max(_FEWEST_ROWS, _SAMPLES_IN_A_COPY // (original.size // height))

    def cut(array: Array, top: int, dtype: Any) -> Array:
        rows = array[..., top : top + step + overlap, :, :]
        return rows.astype(dtype, order="C", copy=False).reshape(math.prod(outer), -1)

    for top in range(0, height - overlap, step):
        first, second = cut(original, top, dtype), cut(decoded, top, dtype)
        if counted is None:
            mask = xp.empty((1, 1), np.uint8)
        else:
            mask = cut(xp.broadcast_to(counted, original.shape), top, np.uint8)
        yield Stripe(first, second, mask, counted is not None, first.shape[1] // (width * channels))


@routine
def kept(weight: Any, value: Any, zero: Any) -> Any:
    """`value` or 0. A product would not do, since what does not count may be NaN."""
    return zero + value if weight > zero else zero

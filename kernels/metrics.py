"""How far decoded images are from their originals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host


@dataclass(frozen=True)
class ErrorSums:
    """Host arrays of float64, with a figure for each channel of each frame: (..., channels)."""

    squared_error: NDArray[Any]
    max_error: NDArray[Any]
    energy: NDArray[Any]
    """The sum of the original's squares."""
    count: NDArray[Any]


def error_sums(original: Array, decoded: Array, counted: Array | None = None) -> ErrorSums:
    """Compare (..., height, width, channels) arrays where `counted`, which broadcasts, is true."""
    xp = namespace_of(original)
    mask = xp.broadcast_to(xp.ones((), bool) if counted is None else counted, original.shape)
    a, b = (xp.where(mask, x, 0).astype(np.float64) for x in (original, decoded))
    error, axes = xp.abs(a - b), (-3, -2)
    sums = [(error * error).sum(axes), error.max(axes), (a * a).sum(axes), mask.sum(axes)]
    return ErrorSums(*to_host(xp.stack(sums)))


def ssim(original: Array, decoded: Array, peak: Any, counted: Array | None = None) -> NDArray[Any]:
    """The structural similarity of each (height, width, channels) frame, on the host: (...)."""
    xp = namespace_of(original)
    if min(original.shape[-3:-1]) < 7:
        return np.full(original.shape[:-3], math.nan)
    mask = xp.broadcast_to(xp.ones((), bool) if counted is None else counted, original.shape)
    a, b = (xp.where(mask, x, 0).astype(np.float64) for x in (original, decoded))

    def mean(x: Array) -> Array:
        x = sum(x[..., i : x.shape[-3] - 6 + i, :, :] for i in range(7))
        return sum(x[..., i : x.shape[-2] - 6 + i, :] for i in range(7)) / 49

    square = xp.asarray(np.asarray(peak, float)[..., None, None, None] ** 2)
    ma, mb = mean(a), mean(b)
    spread = (mean(a * a + b * b) - ma * ma - mb * mb) * (49 / 48) + 9e-4 * square
    shared = 2 * (mean(a * b) - ma * mb) * (49 / 48) + 9e-4 * square
    score = (2 * ma * mb + 1e-4 * square) / (ma * ma + mb * mb + 1e-4 * square) * shared / spread
    inner = mask[..., 3:-3, 3:-3, :]
    return to_host((score * inner).sum((-3, -2, -1)) / inner.sum((-3, -2, -1)))

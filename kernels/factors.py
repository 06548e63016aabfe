"""Singular vectors as integers, and the planes that those integers stand for.

A component σ·u·vᵀ is kept as p = round(σ·u / step), q = round(σ·v / step) and one weight. Every
component then adds the same error, (m + n)·step²/12, which is the best way to share out bits.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.gram import row_energies, transposed
from eigenpress.kernels.lanes import lanes

LARGEST_LEVEL = 2**25
# A predictor is a number of eighths, from −7 to 8, of the level before.
LEAST_PREDICTOR, _PREDICTOR_BITS = -7, 3

# Whole numbers below 2⁵³ add up exactly in float64, so every machine decodes the same samples.
_SUM_BITS = 52
_SAMPLES_IN_A_STRIPE = 2**18
_FEWEST_ROWS = 64


@dataclass(frozen=True)
class Factors:
    """Plane i is 2^exponents[i] × round(weights[i] × left[i])ᵀ @ right[i], zero past its rank."""

    ranks: NDArray[Any]
    exponents: NDArray[Any]
    weights: NDArray[Any]
    """(planes, rank) float32. Like the two above, it is on the host."""
    left: Array
    """(planes, rank, height) whole numbers in float64, on the device."""
    right: Array
    """(planes, rank, width), likewise."""


def quantise(
    left: Array, values: NDArray[Any], right: Array, ranks: NDArray[Any], steps: NDArray[Any]
) -> tuple[Factors, NDArray[Any]]:
    """Round the leading rows of `left` and `right`. Also gives each plane's added squared error."""
    xp = namespace_of(left)
    most = max(1, int(ranks.max()))
    values = np.where(np.arange(most) < ranks[:, None], values[:, :most], 0)
    scales = xp.asarray(values / steps[:, None])[..., None]
    levels: list[Array] = []
    sums: list[Array] = []
    for vectors in (left[:, :most], right[:, :most]):
        exact = xp.ascontiguousarray(vectors * scales)
        rounded = xp.rint(exact)
        exact -= rounded
        along = (exact[..., None, :] @ rounded[..., None])[..., 0, 0]
        sums += row_energies(rounded), along, row_energies(exact), xp.abs(rounded).max(axis=-1)
        levels.append(rounded)
    energies, along, missed, peaks = (
        to_host(xp.stack(sums)).reshape(2, 4, *values.shape).swapaxes(0, 1)
    )

    # The least-squares weight stretches each rounded vector back onto the true one.
    stretches = along / np.maximum(energies, 1)
    is_kept = peaks.all(axis=0)
    weights = (1 + stretches).prod(axis=0) * steps[:, None] * is_kept
    weights *= steps[:, None] / np.where(is_kept, values, 1)
    strayed = (missed - along * stretches) / np.maximum(energies + 2 * along + missed, 1e-30)
    strayed = strayed.clip(0, 1)
    added = values**2 * np.where(is_kept, strayed.sum(axis=0) - strayed.prod(axis=0), 1)

    exponents = np.frexp((weights * peaks.prod(axis=0)).sum(axis=1))[1] - _SUM_BITS
    weights = np.ldexp(weights, -exponents[:, None]).astype(np.float32)
    return Factors(ranks, exponents, weights, *levels), added.sum(axis=1)


def reconstruct(factors: Factors, bounds: NDArray[Any], out: Array) -> None:
    """Fill (frames, height, width, channels) with the planes, clipped to (frames, 2) bounds."""
    xp = namespace_of(out)
    frames, height, width, channels = out.shape
    left = xp.rint(factors.left * xp.asarray(factors.weights)[..., None])
    left *= xp.asarray(np.ldexp(1.0, factors.exponents))[:, None, None]
    least, most = xp.asarray(bounds.T.reshape(2, frames, 1, 1, 1))
    rows = max(_FEWEST_ROWS, _SAMPLES_IN_A_STRIPE // (out.size // height)) if xp is np else height
    for top in range(0, height, rows):
        planes = transposed(left[..., top : top + rows]) @ factors.right
        planes = planes.reshape(frames, channels, -1, width)
        xp.maximum(planes, least, out=planes)
        xp.minimum(planes, most, out=planes)
        if out.dtype.kind != "f":
            xp.rint(planes, out=planes)
        out[:, top : top + rows] = xp.moveaxis(planes.astype(out.dtype, copy=False), 1, -1)


def neighbour_correlation(rows: Array) -> Array:
    """How much of each entry of a row carries over to the next: smooth vectors are near 1."""
    xp = namespace_of(rows)
    shared = (rows[..., None, 1:] @ rows[..., :-1, None])[..., 0, 0]
    return shared / xp.maximum(row_energies(rows[..., :-1]), 1e-30)


def predict(levels: Array) -> tuple[Array, Array]:
    """For (rows, length) levels: each row's predictor, and the int32 differences from it."""
    xp = namespace_of(levels)
    eighths = 1 << _PREDICTOR_BITS
    predictors = xp.rint(neighbour_correlation(levels) * eighths).clip(LEAST_PREDICTOR, eighths)
    predictors, differences = predictors.astype(np.int32), levels.astype(np.int32)
    expected = (differences[:, :-1] * predictors[:, None] + eighths // 2) >> _PREDICTOR_BITS
    differences[:, 1:] -= expected
    return predictors, differences


def undo_prediction(predictors: Array, differences: Array) -> Array:
    levels = namespace_of(differences).empty(differences.shape)
    _add_predictions(len(levels), predictors, differences, levels)
    return levels


@lanes(grain=256)
def _add_predictions(row: int, predictors: Array, differences: Array, levels: Array) -> None:
    level = 0
    for at in range(levels.shape[1]):
        expected = (level * predictors[row] + (1 << _PREDICTOR_BITS - 1)) >> _PREDICTOR_BITS
        level = min(max(expected + differences[row, at], -LARGEST_LEVEL), LARGEST_LEVEL)
        levels[row, at] = np.float64(level)

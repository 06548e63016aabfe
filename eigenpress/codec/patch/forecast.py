"""Error and size against the step, from a histogram of the components' magnitudes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.patch.sampling import BINS_AN_OCTAVE, MAGNITUDES

STEPS = 2.0 ** np.arange(-8, 26, 1 / BINS_AN_OCTAVE)
_LOG_STEPS = np.log(STEPS)

# Fitted to what the quantiser and the coder make of the training photos.
_THRESHOLD = 0.63
_ERROR_A_LEVEL = 0.088
_BITS_A_LEVEL = 2.0
_SHARE_OF_MAP_BITS = 0.36

_SIZES = MAGNITUDES[:, None] / STEPS
_KEPT = np.clip(np.log2(_SIZES / _THRESHOLD) * BINS_AN_OCTAVE + 0.5, 0, 1)
_ERRORS = STEPS**2 * (_KEPT * _ERROR_A_LEVEL + (1 - _KEPT) * _SIZES**2)
_BITS = _KEPT * (_BITS_A_LEVEL + np.log2(np.maximum(_SIZES, 1)))

# The mean square of a normal error of each variance, once it is rounded to a whole number.
_VARIANCES = np.geomspace(0.005, 1, 40)
_BEYOND_EDGES = np.vectorize(math.erfc)((np.arange(8)[:, None] + 0.5) / np.sqrt(2 * _VARIANCES))
_ROUNDED = (2 * np.arange(8) + 1) @ _BEYOND_EDGES


@dataclass(frozen=True)
class Forecast:
    """Squared errors and bits at each of `STEPS`, along the last axis."""

    errors: NDArray[Any]
    bits: NDArray[Any]

    @classmethod
    def of(cls, counts: NDArray[Any], values: int) -> "Forecast":
        """From histograms of samples, each of which stands for `values` components."""
        shares = counts / counts.sum(-1, keepdims=True)
        kept = np.clip(levels_kept(shares), 1e-12, 1 - 1e-12)
        map_bits = -kept * np.log2(kept) - (1 - kept) * np.log2(1 - kept)
        return cls(
            values * _weighed(shares, _ERRORS),
            values * (_weighed(shares, _BITS) + _SHARE_OF_MAP_BITS * map_bits),
        )

    @classmethod
    def together(cls, parts: list["Forecast"]) -> "Forecast":
        """All rows of all parts, as one row."""
        errors, bits = (
            np.concatenate(rows) for rows in zip(*((p.errors, p.bits) for p in parts), strict=True)
        )
        return cls(errors.sum(0, keepdims=True), bits.sum(0, keepdims=True))


def step_for(figures: NDArray[Any], wanted: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each row of figures, which rise with the step, reaches its wanted value.

    Also gives the slope of its logarithm there, against the step's.
    """
    logs, aims = np.log(np.maximum(figures, 1e-30)), np.log(np.maximum(wanted, 1e-30))
    after = np.clip((logs < aims[:, None]).sum(1), 1, len(STEPS) - 1)
    rows = np.arange(len(logs))
    below, rise = logs[rows, after - 1], logs[rows, after] - logs[rows, after - 1]
    spacing = _LOG_STEPS[1] - _LOG_STEPS[0]
    part = np.clip((aims - below) / np.maximum(rise, 1e-9), 0, 1)
    return np.exp(_LOG_STEPS[after - 1] + part * spacing), rise / spacing


def at_step(figures: NDArray[Any], step: float) -> NDArray[Any]:
    return np.asarray(figures[..., np.searchsorted(STEPS[:-1], step)])


def at_steps(figures: NDArray[Any], steps: NDArray[Any]) -> NDArray[Any]:
    """Each row's figure at its own step."""
    return np.asarray(figures[np.arange(len(steps)), np.searchsorted(STEPS[:-1], steps)])


def levels_kept(counts: NDArray[Any]) -> NDArray[Any]:
    """How many of a histogram's components earn a level, at each step."""
    return _weighed(counts, _KEPT)


def _weighed(counts: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
    flat = counts.reshape(-1, len(table)).astype(float, copy=False)
    return np.asarray(flat @ table).reshape(*counts.shape[:-1], -1)


def after_rounding(variances: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(
        np.where(variances < 1, np.interp(variances, _VARIANCES, _ROUNDED), variances + 1 / 12)
    )


def before_rounding(variances: NDArray[Any]) -> NDArray[Any]:
    small = np.interp(np.log(variances + 1e-30), np.log(_ROUNDED), _VARIANCES)
    return np.asarray(np.where(variances < _ROUNDED[-1], small, variances - 1 / 12))

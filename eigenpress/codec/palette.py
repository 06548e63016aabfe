"""The `palette` method, for text and drawings: few colours, stored exactly.

Only `auto` asks for it: on the CPU, for one 8-bit frame of up to four channels, to a PSNR.
"""

import math
from dataclasses import dataclass
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import exact
from eigenpress.codec.exact.care import FOR_A_PALETTE
from eigenpress.codec.exact.runs import Runs
from eigenpress.codec.method import Batch, Coded, Layout
from eigenpress.errors import TargetError
from eigenpress.kernels.device import Array

_MOST_COLOURS, _MOST_SOURCE_COLOURS = 256, 2**14
# A colour is calm if some blocks of this side hold little else: a fill, or part of a gradient.
_CALM_SIDE, _CALM_SPREAD, _CALM_BLOCKS = 4, 3, 3
# As multiples of the target's RMSE, how far a calm colour may move before it shows as a band or
# a tint, and how far any may, so that a small icon keeps its colours.
_CALM_REACH, _REACH = 0.4, 8
_LLOYD_ROUNDS = 3


def encode(batch: Batch) -> list[Coded | TargetError]:
    answers: list[Coded | TargetError] = []
    for image, (pixels, goal) in enumerate(zip(batch.pixels, batch.goals, strict=True)):
        assert goal.squared_error is not None
        histogram = _Histogram.of(
            pixels[0], None if batch.counted is None else batch.counted[image, 0]
        )
        fit = _fit(histogram, goal.squared_error[0])
        if fit is None:
            answers.append(TargetError("the image has too many colours for a palette"))
            continue
        decoded = histogram.runs.painted(fit.centres[fit.nearest]).reshape(pixels.shape)
        answers.append(
            Coded(
                payload=exact.encode(decoded, FOR_A_PALETTE),
                decoded=decoded,
                predicted_errors=[math.sqrt(fit.distances @ histogram.counts)],
            )
        )
    return answers


def decode(payload: bytes, layout: Layout, xp: ModuleType, frames: range) -> Array:
    shape = (layout.frames, layout.height, layout.width, layout.channels)
    return xp.asarray(exact.decode(payload, shape, layout.dtype, frames))


@dataclass(frozen=True)
class _Histogram:
    runs: Runs
    counts: NDArray[Any]
    """For each colour, the pixels that count."""
    is_calm: NDArray[np.bool_]

    @classmethod
    def of(cls, pixels: NDArray[Any], counted: NDArray[np.bool_] | None) -> "_Histogram":
        if counted is None:
            runs = Runs.of(pixels)
            shown = runs.lengths
        else:
            # Holes arrive as smooth shading, where a flat colour costs least.
            runs = Runs.of(np.where(counted, pixels, pixels[counted[..., 0]][0]))
            shown = np.add.reduceat(counted.ravel(), runs.starts, dtype=np.intp)
        step = _CALM_SIDE
        corners = [pixels[y::step, x::step] for y in (0, step - 1) for x in (0, step - 1)]
        rows, columns, _ = corners[-1].shape
        spreads = np.ptp([corner[:rows, :columns] for corner in corners], axis=0)
        y, x = np.nonzero(reduce(np.maximum, np.moveaxis(spreads, -1, 0)) <= _CALM_SPREAD)
        places = np.searchsorted(runs.starts, step * (y * pixels.shape[1] + x), "right") - 1
        blocks = np.bincount(runs.colour_of[places], minlength=len(runs.colours))
        return cls(runs, np.bincount(runs.colour_of, shown), blocks >= _CALM_BLOCKS)


class _Fit:
    """A growing palette of whole colours, with each source colour's squared distance to it."""

    def __init__(self, histogram: _Histogram) -> None:
        self._colours, self._counts = histogram.runs.colours.astype(np.float32), histogram.counts
        self.centres = self._colours[:0]
        self.nearest = np.zeros(len(self._colours), np.intp)
        self.distances = np.full(len(self._colours), 1e9, np.float32)

    def add(self, colour: np.intp) -> None:
        gaps = self._colours - self._colours[colour]
        distances = np.einsum("ij,ij->i", gaps, gaps)
        self.nearest[distances < self.distances] = len(self.centres)
        self.distances = np.minimum(distances, self.distances)
        self.centres = np.vstack([self.centres, self._colours[colour]])

    def cover(self, which: NDArray[np.bool_], reach: float) -> None:
        """Add the commonest of those colours that are out of reach, until none is."""
        while (far := which & (self.distances > reach)).any() and not self.is_overfull:
            self.add((far * self._counts).argmax())

    def settle(self, pinned: int) -> None:
        """A round of k-means, in which the first centres stay."""
        count = len(self.centres)
        weights = np.bincount(self.nearest, self._counts, count)
        sums = [np.bincount(self.nearest, self._counts * each, count) for each in self._colours.T]
        moving = (weights > 0) & (np.arange(count) >= pinned)
        self.centres[moving] = np.rint(np.transpose(sums)[moving] / weights[moving, None])
        scores = (self.centres**2).sum(1) - self._colours @ (2 * self.centres.T)
        self.nearest = scores.argmin(1)
        gaps = self._colours - self.centres[self.nearest]
        self.distances = np.einsum("ij,ij->i", gaps, gaps)

    @property
    def is_overfull(self) -> bool:
        return len(self.centres) > _MOST_COLOURS


def _fit(histogram: _Histogram, allowed: float) -> _Fit | None:
    """The calm colours, then as few others as meet the goal, then any that are left far off."""
    if len(counts := histogram.counts) > _MOST_SOURCE_COLOURS:
        return None
    fit, mean_square = _Fit(histogram), allowed / counts.sum()
    fit.cover(histogram.is_calm & (counts > 0), _CALM_REACH**2 * mean_square)
    pinned = len(fit.centres)
    while fit.distances @ counts > allowed and not fit.is_overfull:
        for _ in range(1 + (len(fit.centres) - pinned) // 8):
            fit.add((fit.distances * counts).argmax())
        for _ in range(_LLOYD_ROUNDS):
            fit.settle(pinned)
    fit.cover(counts > 0, _REACH**2 * mean_square)
    return None if fit.is_overfull else fit

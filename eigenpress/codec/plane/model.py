"""Predicts error and size from the singular values alone, and picks ranks and a step by them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.plane.payload import BYTES_OF_A_COMPONENT
from eigenpress.codec.plane.spectra import Spectra
from eigenpress.kernels.factors import LARGEST_LEVEL

# A component pays for its bits if σ² is this many times the error that rounding it adds.
_WORTH_KEEPING = 3.2
# With this step, rounding the factors moves no sample by half a level.
_LOSSLESS_STEP = 0.15
_BYTES_OF_A_PLANE = 8
_CURVE_POINTS = 16


@dataclass(frozen=True)
class Plan:
    ranks: tuple[int, ...]
    step: float


class Model:
    """Planes that share a step. Their components are pooled, and are kept largest first.

    With `guess_the_rest`, a power law stands in for the singular values that are not known.
    """

    def __init__(
        self, spectra: Spectra, planes: slice, is_whole: bool, *, guess_the_rest: bool = False
    ) -> None:
        self.squares, self.tails = spectra.values[planes] ** 2, spectra.tails[planes]
        innovations = 1 - np.minimum(spectra.correlations[:, planes] ** 2, 0.995)
        if guess_the_rest:
            rest = _power_law(self.squares, self.tails, min(spectra.sides))
            self.squares = np.concatenate([self.squares, rest], axis=1)
            self.tails = np.maximum(self.tails - rest.sum(axis=1), 0)
            innovations = np.pad(
                innovations, [(0, 0), (0, 0), (0, rest.shape[1])], constant_values=1
            )
        self._lengths = np.array(spectra.sides)[:, None]
        self._noise = sum(spectra.sides) / 12
        floor = spectra.peaks[planes].max() / (LARGEST_LEVEL - 1)
        self.finest_step = max(floor, _LOSSLESS_STEP if is_whole else 1e-140)

        order = np.argsort(-self.squares, axis=None, kind="stable")
        pooled = self.squares.ravel()[order]
        self._owners = order // self.squares.shape[1]
        # The spread, in each vector, of what its predictor leaves over.
        self._spreads = np.sqrt(pooled * innovations.reshape(2, -1)[:, order] / self._lengths)
        self._dropped = self.tails.sum() + np.append(np.cumsum(pooled[::-1])[::-1], 0)
        # Component n is worth keeping at steps below `_thresholds[n]`.
        self._thresholds = np.sqrt(pooled / (_WORTH_KEEPING * self._noise))
        self._most = self._count_at(self.finest_step)

    def dropped(self, ranks: NDArray[Any]) -> NDArray[Any]:
        """Each plane's squared error when it is cut to its rank."""
        is_dropped = np.arange(self.squares.shape[1]) >= ranks[:, None]
        errors: NDArray[Any] = self.tails + (self.squares * is_dropped).sum(axis=1)
        return errors

    def step_adding(self, error: float, components: int) -> float:
        """The step at which rounding `components` components adds the squared error `error`."""
        return max(math.sqrt(max(error, 0) / (self._noise * max(1, components))), self.finest_step)

    def for_error(self, squared_error: float, count: int | None = None) -> Plan:
        """The plan with this error, and with `count` components if that is given."""
        if count is None:
            counts = np.arange(self._most)
            least = self._dropped[counts] + counts * self._noise * self._thresholds[counts] ** 2
            count = int(np.argmax(np.append(least <= squared_error, True)))
        return self._plan(count, self.step_adding(squared_error - self._dropped[count], count))

    def for_size(self, size: float, count: int | None = None) -> Plan:
        """The plan with this many bytes, and with `count` components if that is given."""
        if count is None:
            count = self._count_at(self._finest(lambda s: self.size(self._count_at(s), s) <= size))
        return self._plan(count, self._finest(lambda step: self.size(count, step) <= size))

    def curve(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Sizes, rising, and their squared errors."""
        counts = np.unique(np.geomspace(1, max(1, self._most), _CURVE_POINTS).round().astype(int))
        steps = np.maximum(self._thresholds[counts - 1], self.finest_step)
        sizes = np.array([self.size(*point) for point in zip(counts, steps, strict=True)])
        return sizes, self._dropped[counts] + counts * self._noise * steps**2

    def _plan(self, count: int, step: float) -> Plan:
        ranks = np.bincount(self._owners[:count], minlength=len(self.squares))
        return Plan(tuple(ranks.tolist()), step if count else self.finest_step)

    def _count_at(self, step: float) -> int:
        return int(np.count_nonzero(self._thresholds > step))

    def size(self, count: int, step: float) -> float:
        # A Gaussian's entropy, bent so that it falls to zero with the spread.
        bits = np.log2(1 + (4.13 / step * self._spreads[:, :count]) ** 2).sum(axis=1) / 2
        fixed = _BYTES_OF_A_PLANE * len(self.squares) + BYTES_OF_A_COMPONENT * count
        return float(fixed + bits @ self._lengths[:, 0] / 8)

    def _finest(self, fits: Callable[[float], bool]) -> float:
        fine = self.finest_step
        if fits(fine):
            return fine
        coarse = max(fine, 4 * float(self._thresholds[0]))
        while coarse > 1.001 * fine:
            middle = fine * math.sqrt(coarse / fine)
            fine, coarse = (fine, middle) if fits(middle) else (middle, coarse)
        return coarse


def after_rounding(mean_square: float) -> float:
    """The mean squared error of whole samples, once a Gaussian error of this size is rounded."""
    if mean_square > 0.3:
        return mean_square + 1 / 12
    spread = math.sqrt(2 * mean_square) + 1e-9
    return sum((2 * level - 1) * math.erfc((level - 0.5) / spread) for level in (1, 2, 3))


def before_rounding(mean_square: float) -> float:
    """The inverse of `after_rounding`, within a few per cent."""
    if mean_square > after_rounding(0.3):
        return mean_square - 1 / 12
    return float(np.interp(mean_square, _AFTER, _BEFORE))


_BEFORE = np.geomspace(0.005, 0.3, 32)
_AFTER = np.array([after_rounding(each) for each in _BEFORE])


def _power_law(squares: NDArray[Any], tails: NDArray[Any], shorter: int) -> NDArray[Any]:
    """Squared singular values that carry on from the known ones and add up to the tails."""
    known, last, tails = squares.shape[1], squares[:, -1:], tails[:, None]
    slopes = 1 + known * last / np.maximum(tails, last + 1e-300)
    shapes = (np.arange(known + 1, shorter + 1) / (known + 1)) ** -slopes
    rest: NDArray[Any] = shapes * tails / np.maximum(shapes.sum(axis=1, keepdims=True), 1)
    return rest.clip(max=last)

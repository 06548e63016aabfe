"""Moving each item's step towards its aim, from the misses seen so far."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SLOPES = (0.2, 6.0)
_LONGEST_MOVE = np.log(4)


class StepSearch:
    """The secant method on logarithms, kept inside the bracket that it has found."""

    def __init__(self, steps: NDArray[Any], slopes: NDArray[Any], bounds: NDArray[Any]) -> None:
        """`bounds` is (2, items): the least and the greatest step."""
        self._bounds = np.log(bounds)
        self._at = np.clip(np.log(steps), *self._bounds)
        self._slopes = np.clip(slopes, *_SLOPES)
        self.forget()

    @property
    def steps(self) -> NDArray[np.float32]:
        return np.asarray(np.exp(self._at), np.float32)

    def forget(self) -> None:
        """Keep the steps and slopes, for misses that will be measured another way."""
        self._last = np.full((2, len(self._at)), np.nan)
        self._bracket = np.repeat([[-np.inf], [np.inf]], len(self._at), axis=1)

    def move(self, items: NDArray[np.intp], misses: NDArray[Any]) -> NDArray[np.bool_]:
        """A miss is a logarithm, positive where the step is too large. Says which steps moved."""
        at, (last_at, last_misses) = self._at[items], self._last[:, items]
        with np.errstate(divide="ignore", invalid="ignore"):
            seen = np.clip((misses - last_misses) / (at - last_at), *_SLOPES)
        self._slopes[items] = slopes = np.where(np.isnan(seen), self._slopes[items], seen)
        self._last[:, items] = at, misses
        self._bracket[(misses > 0).astype(int), items] = at

        small, large = self._bracket[:, items]
        to = at - np.clip(misses / slopes, -_LONGEST_MOVE, _LONGEST_MOVE)
        outside = (to <= small) | (to >= large)
        to[outside] = (small[outside].clip(-99) + large[outside].clip(max=99)) / 2
        self._at[items] = to = np.clip(to, *self._bounds[:, items])
        return np.asarray(np.abs(to - at) > 1e-6)

    def jump(self, items: NDArray[np.intp], steps: NDArray[Any]) -> NDArray[np.bool_]:
        """Set some steps, whatever the misses say. Says which moved."""
        before = self.steps[items]
        self._at[items] = np.clip(np.log(steps, dtype=float), *self._bounds[:, items])
        return np.asarray(self.steps[items] != before)

"""Coding a stack of images: predict the step, then confirm it, and correct it where it must."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch import refine
from eigenpress.codec.patch.aims import LEAST_SHARE
from eigenpress.codec.patch.axes import FEW_CHANNELS
from eigenpress.codec.patch.domain import take
from eigenpress.codec.patch.facts import Facts
from eigenpress.codec.patch.forecast import after_rounding
from eigenpress.codec.patch.header import Header, rebuilt, step_pairs, transform_of
from eigenpress.codec.patch.planning import look_over, plan
from eigenpress.codec.patch.search import StepSearch
from eigenpress.codec.patch.stack import Image, Stack
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.metrics import error_sums
from eigenpress.kernels.patch.analysis import SUITED_STEPS
from eigenpress.kernels.patch.bands import Components
from eigenpress.kernels.patch.coding import write_levels
from eigenpress.kernels.patch.geometry import TILE
from eigenpress.kernels.patch.levels import Levels

_LANE_PIXELS = 200_000
_PREDICTIONS = 5
_CLOSE_PREDICTION = 0.004
# A photo needs one or two confirmations. An image of few components may have no step in the window.
_FAIR_CONFIRMATIONS = 7


def encode_stack(stack: Stack) -> list[Image | None]:
    """Each image, or None where no step meets its aim."""
    if stack.pixels.shape[-1] <= FEW_CHANNELS:
        return _Encoder(stack).run()
    # Each keeps its own number of planes.
    return [_Encoder(stack.take(slice(n, n + 1))).run()[0] for n in range(len(stack.pixels))]


@dataclass(frozen=True)
class _Trial:
    """Some items at one step each. Neither pixels nor bytes are made before they are needed."""

    stack: Stack
    headers: list[Header]
    levels: Levels
    predicted: NDArray[Any]
    """(2, items): squared errors in working numbers, and rough bits."""

    @cached_property
    def decoded(self) -> Array:
        grid = self.headers[0].coding(*self.stack.pixels.shape[1:3]).grid
        return rebuilt(self.headers, self.levels, grid, self.stack.domain)

    @cached_property
    def data(self) -> list[bytes]:
        streams = write_levels(self.levels, self.headers[0].coding(*self.stack.pixels.shape[1:3]))
        return [h.to_bytes() + stream for h, stream in zip(self.headers, streams, strict=True)]

    @cached_property
    def patch_ranks(self) -> NDArray[Any]:
        ranks = self.levels.ranks.reshape(len(self.headers), -1, self.headers[0].axes.planes, 16)
        return to_host(ranks.sum(1, dtype=np.int64)).sum(2) / (4 * ranks.shape[1])

    def figures(self) -> NDArray[Any]:
        """What the aim limits, measured."""
        stack = self.stack
        if stack.aim.kind == "bytes":
            return np.array([len(each) for each in self.data], float)
        return error_sums(stack.pixels, self.decoded, stack.counted).squared_error.sum(1)


class _Encoder:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._xp = stack, namespace_of(stack.pixels)
        self._samples = math.prod(stack.pixels.shape[1:])
        self._items = np.arange(len(stack.pixels))
        _, height, width, channels = stack.pixels.shape
        self._working = stack.domain.to_working(stack.pixels)
        self._outlook = look_over(self._working)
        first = plan(self._outlook, stack.aim, stack.domain, stack.pixels.shape[1:])
        self._dropped = first.dropped
        self._search = StepSearch(first.steps, first.slopes, stack.domain.step_bounds(channels))
        self._headers = [
            Header(
                axes=axes,
                step=float(step),
                lane_rows=-(-_LANE_PIXELS // (width * TILE)),
                lapped=bool(lapped) if stack.lapped is None else stack.lapped,
                trellis=stack.thorough,
                predict_means=stack.domain.base is None,
            )
            for axes, step, lapped in zip(
                first.axes, self._search.steps, self._outlook.lapped, strict=True
            )
        ]
        self._grid = self._headers[0].coding(height, width).grid
        self._removed = np.zeros(len(self._items))
        self._analyse(self._search.steps)
        if stack.thorough:
            self._headers = refine.with_own_bases(
                self._headers, self._components, self._working, self._grid
            )
            if any(header.turns for header in self._headers):
                self._analyse(self._search.steps)

    def _analyse(self, steps: NDArray[Any]) -> None:
        transform = transform_of([self._headers[n] for n in self._items], self._xp, forward=True)
        working = (
            self._working if len(steps) == len(self._working) else take(self._working, self._items)
        )
        self._components = Components(working, transform, self._grid, self._xp.asarray(steps))
        self._analysed_at = steps

    def run(self) -> list[Image | None]:
        aim = self._stack.aim
        trial = self._first_trial()
        if not aim.has_window:
            return [self._image(trial, row, row) for row in self._items]

        best: list[Callable[[], Image] | None] = [None] * len(self._items)
        shares = np.full(len(best), -1.0)
        for attempt in count(1):
            items, figures, limits = self._items, trial.figures(), trial.stack.aim.limits
            used = figures / np.maximum(limits, 1e-300)
            for row in np.flatnonzero((figures <= limits) & (used > shares[items])):
                shares[items[row]] = used[row]
                # A result short of the window is worth coding only if no better one follows.
                best[items[row]] = partial(self._image, trial, row, items[row])
            fair = attempt < _FAIR_CONFIRMATIONS
            going = shares[items] < (LEAST_SHARE[aim.kind] if fair else 0)
            if going.any() and fair:
                misses = self._misses(figures[going], trial.stack.aim.middles[going])
                going[going] = self._search.move(items[going], misses) | (shares[items[going]] < 0)
            elif going.any():
                going[going] = self._search.jump(items[going], 2 if aim.kind == "bytes" else 0.5)
            if not going.any():
                break
            if not going.all():
                self._components = self._components.take(self._xp.asarray(np.flatnonzero(going)))
                self._items, self._analysed_at = items[going], self._analysed_at[going]
            trial = self._trial()
        return [make and make() for make in best]

    def _misses(self, figures: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
        misses = np.log(np.maximum(figures, 1e-300)) - np.log(np.maximum(wanted, 1e-300))
        return np.asarray(-misses if self._stack.aim.kind == "bytes" else misses)

    def _steps(self) -> Array:
        """The steps of now, with the components made again where they have moved too far."""
        steps = self._search.steps[self._items]
        shares = steps / self._analysed_at
        if (unsuited := (shares < SUITED_STEPS[0]) | (shares > SUITED_STEPS[1])).any():
            self._analyse(np.where(unsuited, steps, self._analysed_at))
        return step_pairs(steps, self._stack.thorough, self._xp)

    def _predicted(self, figures: Array) -> NDArray[Any]:
        errors, bits = to_host(figures).T
        return np.stack(
            [errors * (1 - self._removed[self._items]) + self._dropped[self._items], bits]
        )

    def _trial(self) -> _Trial:
        pairs = self._steps()
        figures, levels = self._components.levels(pairs, self._stack.thorough)
        steps = self._search.steps
        headers = [replace(self._headers[item], step=float(steps[item])) for item in self._items]
        return _Trial(self._stack.take(self._items), headers, levels, self._predicted(figures))

    def _first_trial(self) -> _Trial:
        """At the steps whose prediction is in the middle of the window."""
        aim, by_size, trial = self._stack.aim, self._stack.aim.kind == "bytes", None
        if self._stack.thorough:
            trial = self._trial()
            self._headers, removed = refine.with_filters(
                trial.headers, trial.levels, self._working, self._grid
            )
            self._removed = np.minimum(removed / (trial.predicted[0] + 1e-30), 0.5)
            trial = replace(
                trial,
                headers=self._headers,
                predicted=trial.predicted * [1 - self._removed, 1 + 0 * removed],
            )
        if not aim.has_window:
            return trial or self._trial()
        wanted = (
            8 * aim.middles if by_size else aim.working_errors(self._stack.domain, self._samples)
        )
        predicted = (
            trial.predicted
            if trial
            else self._predicted(self._components.predict(self._steps(), False))
        )
        for _ in range(_PREDICTIONS - 1):
            misses = self._misses(predicted[int(by_size)], wanted)
            off = np.flatnonzero(np.abs(misses) > _CLOSE_PREDICTION)
            if not (len(off) and self._search.move(off, misses[off]).any()):
                break
            trial = self._trial()
            predicted = trial.predicted
        self._search.forget()
        return trial or self._trial()

    def _image(self, trial: _Trial, row: int, item: int) -> Image:
        domain = trial.stack.domain
        error = trial.predicted[0, row] * domain.scales[row] ** 2
        if domain.is_whole:
            error = self._samples * after_rounding(error / self._samples)
        facts = Facts(trial.headers[row], self._outlook, item, trial.patch_ranks[row])
        return Image(
            data=trial.data[row],
            decoded=trial.decoded[row],
            predicted_error=float(error),
            facts=facts,
        )

"""Coding a stack of images: predict the step, then confirm it, and correct it where it must."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch import refine
from eigenpress.codec.patch.aims import LEAST_SHARE
from eigenpress.codec.patch.axes import FEW_CHANNELS
from eigenpress.codec.patch.facts import Facts
from eigenpress.codec.patch.header import Header, step_pairs, transform_of
from eigenpress.codec.patch.outlook import look_over
from eigenpress.codec.patch.planning import plan
from eigenpress.codec.patch.search import StepSearch
from eigenpress.codec.patch.stack import Image, Stack
from eigenpress.codec.patch.trial import Trial
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch.analysis import SUITED_STEPS
from eigenpress.kernels.patch.bands import Components
from eigenpress.kernels.patch.geometry import TILE

_LANE_PIXELS = 200_000
_STREAM_BYTES = 8
_MOST_PREDICTED_MOVES = 2
_CLOSE_PREDICTION = 0.005
# A photo needs one or two. An image of few components may have no step in the window at all.
_FAIR_CONFIRMATIONS = 12


def encode_stack(stack: Stack) -> list[Image | None]:
    """Each image, or None where no step meets its aim."""
    if stack.pixels.shape[-1] <= FEW_CHANNELS:
        return _Encoder(stack).run()
    # Each keeps its own number of planes.
    return [_Encoder(stack.take(slice(n, n + 1))).run()[0] for n in range(len(stack.pixels))]


class _Encoder:
    """`_items` are the images still without a result. Trials and components have a row for each."""

    def __init__(self, stack: Stack) -> None:
        self._stack, self._xp = stack, namespace_of(stack.pixels)
        count, height, width, channels = stack.pixels.shape
        self._items = np.arange(count)
        self._working = stack.domain.to_working(stack.pixels)
        self._outlook = look_over(self._working)
        first = plan(self._outlook, stack)
        bounds = stack.domain.step_bounds(channels, stack.thorough)
        self._search = StepSearch(first.steps, first.slopes, bounds)
        self._analysed_at = self._search.steps
        self._dropped, self._error_shares = first.dropped, first.error_shares
        self._headers = [
            Header(
                axes=first.axes[item],
                step=float(self._analysed_at[item]),
                lane_rows=-(-_LANE_PIXELS // (width * TILE)),
                lapped=bool(first.lapped[item]),
                weighted=bool(first.weighted[item]),
                trellis=stack.thorough,
                predict_means=stack.domain.base is None,
            )
            for item in range(count)
        ]
        self._grid = self._headers[0].coding(height, width).grid
        self._components = self._analysed()

    def run(self) -> list[Image | None]:
        images: list[Image | None] = [None] * len(self._items)
        # For each item, the most of its allowance that a trial has used, and at what step.
        best = np.full((2, len(images)), -1.0)
        trial, confirmations = self._first_trial(), 0
        while True:
            confirmations += 1
            items = self._items
            accepted, going = self._confirm(trial, best, confirmations)
            self._keep_only(np.flatnonzero(going))
            if accepted.any():
                self._finish(trial.take(np.flatnonzero(accepted)), items[accepted], images)
            if not going.any():
                return images
            del trial
            trial = self._trial()

    def _analysed(self) -> Components:
        transform = transform_of(self._headers, self._xp, forward=True)
        return Components(
            self._working, transform, self._grid, self._xp.asarray(self._analysed_at.copy())
        )

    def _first_trial(self) -> Trial:
        """At the steps whose prediction is in the middle of the window."""
        trial = self._refined() if self._stack.thorough else None
        if not self._stack.aim.has_window:
            return trial or self._trial()
        if trial is None:
            predicted = self._predicted(self._components.predict(self._steps(), trellis=False))
        else:
            predicted = trial.predicted
        for _ in range(_MOST_PREDICTED_MOVES):
            misses = self._predicted_misses(*predicted)
            off = np.flatnonzero(np.abs(misses) > _CLOSE_PREDICTION)
            if not (len(off) and self._search.move(off, misses[off]).any()):
                break
            del trial  # Its levels can be as large as the image.
            trial = self._trial()
            predicted = trial.predicted
        self._search.forget()
        return trial or self._trial()

    def _predicted_misses(self, errors: NDArray[Any], bits: NDArray[Any]) -> NDArray[Any]:
        aim, domain = self._stack.aim, self._stack.domain
        if aim.kind != "bytes":
            return aim.misses(errors, aim.working_errors(domain, self._stack.samples))
        fixed = [len(header.to_bytes()) + _STREAM_BYTES for header in self._headers]
        return aim.misses(bits / 8 + fixed, aim.middles)

    def _refined(self) -> Trial:
        """A trial at the first steps, with the own bases and the post-filters that pay."""
        self._headers = refine.with_own_bases(
            self._headers, self._components, self._working, self._grid
        )
        if any(header.turns for header in self._headers):
            self._components = self._analysed()
        trial = self._trial()
        self._headers, removed = refine.with_filters(
            trial.headers, trial.levels, self._working, self._grid
        )
        left = np.maximum(1 - removed / (trial.predicted[0] + 1e-30), 0.5)
        self._error_shares *= left
        trial.predicted[0] *= left
        return replace(trial, headers=self._headers)

    def _confirm(
        self, trial: Trial, best: NDArray[Any], confirmations: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which rows of a trial are accepted, and which go on at a new step."""
        aim, items, search = trial.stack.aim, self._items, self._search
        if not aim.has_window:
            return np.ones(len(items), bool), np.zeros(len(items), bool)
        figures, steps = trial.figures(), search.steps[items]
        used = np.where(figures <= aim.limits, figures / np.maximum(aim.limits, 1e-300), -1)
        record = used > best[0, items]
        best[:, items[record]] = used[record], steps[record]
        rows = np.flatnonzero(used < LEAST_SHARE[aim.kind])
        going = np.zeros(len(items), bool)
        if confirmations < _FAIR_CONFIRMATIONS:
            misses = aim.misses(figures[rows], aim.middles[rows])
            going[rows] = search.move(items[rows], misses)
        # The rest go back to their best step, once. With none, they head for a safe one.
        rows = rows[~going[rows] & ((used[rows] < 0) | (used[rows] < best[0, items[rows]]))]
        safer = steps[rows] * (2 if aim.kind == "bytes" else 0.5)
        going[rows] = search.jump(
            items[rows], np.where(best[0, items[rows]] < 0, safer, best[1, items[rows]])
        )
        best[0, items[rows]] = -1
        return (used >= 0) & ~going, going

    def _keep_only(self, rows: NDArray[np.intp]) -> None:
        if len(rows) < len(self._items):
            self._components = self._components.take(self._xp.asarray(rows))
            self._items, self._analysed_at = self._items[rows], self._analysed_at[rows]

    def _finish(self, trial: Trial, items: NDArray[np.intp], images: list[Image | None]) -> None:
        errors, ranks = trial.predicted_errors().tolist(), trial.patch_ranks()
        for row, item in enumerate(items.tolist()):
            images[item] = Image(
                data=trial.data[row],
                decoded=trial.decoded[row],
                predicted_error=errors[row],
                facts=Facts(trial.headers[row], self._outlook, item, ranks[row]),
            )

    def _steps(self) -> Array:
        """The steps of now. Tiles are split again for those that have moved too far."""
        steps = self._search.steps[self._items]
        shares = steps / self._analysed_at
        rows = np.flatnonzero((shares < SUITED_STEPS[0]) | (shares > SUITED_STEPS[1]))
        if len(rows):
            self._analysed_at[rows] = steps[rows]
            self._components.suit(self._xp.asarray(rows), self._xp.asarray(steps[rows]))
        return step_pairs(steps, self._stack.thorough, self._xp)

    def _predicted(self, figures: Array) -> NDArray[Any]:
        errors, bits = to_host(figures).T
        errors = errors * self._error_shares[self._items] + self._dropped[self._items]
        return np.stack([errors, bits])

    def _trial(self) -> Trial:
        figures, levels = self._components.levels(self._steps(), self._stack.thorough)
        steps = self._search.steps.tolist()
        headers = [replace(self._headers[item], step=steps[item]) for item in self._items]
        return Trial(self._stack.take(self._items), headers, levels, self._predicted(figures))

"""Finds as many components as a batch's goals need, and meets the goals with them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.method import Batch, Coded
from eigenpress.codec.plane.attempt import Attempt
from eigenpress.codec.plane.goals import Task
from eigenpress.codec.plane.model import Model, Plan, after_rounding
from eigenpress.codec.plane.search import Search
from eigenpress.codec.plane.spectra import Spectra
from eigenpress.errors import TargetError
from eigenpress.kernels.device import namespace_of, rows_of, to_host
from eigenpress.kernels.metrics import error_sums
from eigenpress.kernels.triplets import is_solved_directly

_FIRST_RANK = 32
# Room for a search to add components, and for a report to show the spectrum past the cut.
_SPARE_SHARE, _FEWEST_SPARE = 1 / 8, 4
_TOLERANCE = 0.003
# `energy` names the smallest rank that will do, and a rough SVD would miss it by one.
_ENERGY_TOLERANCE = 1e-5


def encode(batch: Batch) -> list[Coded | TargetError]:
    if batch.goals[0].max_error is not None:
        return [TargetError("method=plane cannot promise max_error") for _ in batch.goals]
    ranks = [goal.rank for goal in batch.goals if goal.rank]
    return _encode_from(batch, _with_spare(max(ranks)) if ranks else _FIRST_RANK)


def _encode_from(batch: Batch, rank: int) -> list[Coded | TargetError]:
    """Code the images for which `rank` components are enough, and the others with more."""
    coder = _Coder(batch, rank)
    outcomes = coder.run()
    if rest := [image for image in range(len(batch.goals)) if image not in outcomes]:
        wanted = math.ceil(1.25 * max(rank, *(coder.needed[image] for image in rest)))
        shorter = min(batch.pixels.shape[2:4])
        if rank < shorter // 16:  # A guess from so few is often twice too high, which is costly.
            wanted = min(wanted, shorter // 8)
        del coder
        outcomes |= zip(rest, _encode_from(_part_of(batch, rest), wanted), strict=True)
    return [outcomes[image] for image in sorted(outcomes)]


def _with_spare(rank: int) -> int:
    return rank + max(_FEWEST_SPARE, int(rank * _SPARE_SHARE))


def _part_of(batch: Batch, images: list[int]) -> Batch:
    counted = batch.counted
    if counted is not None and counted.ndim == batch.pixels.ndim and len(counted) > 1:
        counted = rows_of(counted, images)
    return replace(
        batch,
        pixels=rows_of(batch.pixels, images),
        counted=counted,
        layouts=[batch.layouts[image] for image in images],
        goals=[batch.goals[image] for image in images],
    )


class _Coder:
    """A batch with its planes' leading components. Tasks are numbered through the whole batch."""

    def __init__(self, batch: Batch, rank: int) -> None:
        self._batch, self._layout = batch, batch.layouts[0]
        images, frames, height, width, channels = batch.pixels.shape
        self._is_whole = self._layout.dtype.kind != "f"
        self._spectra = _spectra_of(batch, rank)
        self._known = self._spectra.values.shape[1]
        self._is_complete = self._known == min(height, width)
        self._by_size = batch.goals[0].payload_bytes is not None
        self._run = frames if self._by_size else 1
        self._tasks_an_image = frames // self._run
        self._shares = self._counted_shares()
        self._tasks = [
            Task(
                goal=batch.goals[first // frames],
                frame=first % frames,
                samples=self._run * height * width * channels,
                counted_share=float(self._shares[first]),
                is_whole=self._is_whole,
            )
            for first in range(0, images * frames, self._run)
        ]
        self.needed = [0 if self._is_complete else self._rank_needed(i) for i in range(images)]
        """For each image, about how many components a plane should have."""

    def run(self) -> dict[int, Coded | TargetError]:
        """The outcomes by image, without those that need more components."""
        images = [image for image, rank in enumerate(self.needed) if rank <= self._known]
        begun = {n: self._tasks[n].start(self._model(n)) for i in images for n in self._tasks_of(i)}
        attempt = self._search({n: each for n, each in begun.items() if isinstance(each, Search)})
        found = {n: each.best if isinstance(each, Search) else each for n, each in begun.items()}
        met = [image for image in images if all(found[n] for n in self._tasks_of(image))]
        plans = {n: plan for image in met for n in self._tasks_of(image) if (plan := found[n])}

        outcomes: dict[int, Coded | TargetError] = {}
        if plans:
            if attempt is None or attempt.plans != plans:
                attempt = self._attempt(plans)
            outcomes |= {image: self._coded(image, attempt, row) for row, image in enumerate(met)}
        if self._is_complete or self._by_size:
            refusal = TargetError("method=plane cannot reach this target")
            outcomes |= {image: refusal for image in images if image not in outcomes}
        return outcomes

    def _tasks_of(self, image: int) -> range:
        return range(image * self._tasks_an_image, (image + 1) * self._tasks_an_image)

    def _model(self, task: int, tasks: int = 1, *, guess_the_rest: bool = False) -> Model:
        size = self._run * self._layout.channels
        planes = slice(task * size, (task + tasks) * size)
        return Model(self._spectra, planes, self._is_whole, guess_the_rest=guess_the_rest)

    def _rank_needed(self, image: int) -> int:
        if self._batch.goals[image].rank:
            return 0
        tasks = self._tasks_of(image)
        begun = [self._tasks[n].start(self._model(n, guess_the_rest=True)) for n in tasks]
        plans = [each.plan if isinstance(each, Search) else each for each in begun]
        return _with_spare(max(max(plan.ranks) for plan in plans if plan))

    def _counted_shares(self) -> NDArray[Any]:
        """For each frame of the batch, the share of its samples that count."""
        counted, outer = self._batch.counted, self._batch.pixels.shape[:2]
        if counted is None:
            return np.ones(math.prod(outer))
        counted = counted.reshape((1,) * (5 - counted.ndim) + counted.shape)
        return np.broadcast_to(to_host(counted.mean(axis=(2, 3, 4))), outer).ravel()

    def _attempt(self, plans: dict[int, Plan]) -> Attempt:
        return Attempt(self._spectra, self._batch.layouts, plans, self._run)

    def _search(self, searches: dict[int, Search]) -> Attempt | None:
        """Run the searches in step, so that each round is one batch. Gives the last attempt."""
        attempt = None
        while plans := {n: search.plan for n, search in searches.items() if search.plan}:
            attempt = self._attempt(plans)
            for task, cost in zip(plans, self._costs(attempt).tolist(), strict=True):
                searches[task].record(cost)
        return attempt

    def _costs(self, attempt: Attempt) -> Any:
        if self._by_size:
            return np.reshape([len(record) for record in attempt.records], (-1, self._run)).sum(1)
        pixels, counted = self._batch.pixels, self._batch.counted
        xp, frames = namespace_of(pixels), attempt.frames
        if counted is not None:
            counted = xp.broadcast_to(counted, pixels.shape[:2] + ((1,) * 3 + counted.shape)[-3:])
            counted = rows_of(counted.reshape(-1, *counted.shape[2:]), frames)
        originals = rows_of(pixels.reshape(-1, *pixels.shape[2:]), frames)
        return error_sums(originals, attempt.decoded, counted).squared_error.sum(axis=1)

    def _coded(self, image: int, attempt: Attempt, row: int) -> Coded:
        layout, tasks = self._layout, self._tasks_of(image)
        frames = slice(row * layout.frames, (row + 1) * layout.frames)
        payload = b"".join(attempt.records[frames])
        plans = [attempt.plans[task] for task in tasks]
        ranks = np.concatenate([plan.ranks for plan in plans])
        model = self._model(tasks[0], len(tasks), guess_the_rest=True)
        dropped = model.dropped(ranks).reshape(layout.frames, -1).sum(axis=1)
        energy = model.dropped(0 * ranks).sum()

        samples = layout.height * layout.width * layout.channels
        shares = self._shares[image * layout.frames : (image + 1) * layout.frames]
        expected = self._mean_squares((dropped + attempt.added_errors[frames]) / samples)
        sizes, errors = model.curve()
        sizes *= len(payload) / model.size(int(ranks.sum()), plans[0].step)
        rmses = np.sqrt(self._mean_squares(errors / (samples * layout.frames)))
        first_plane = self._spectra.values[image * len(ranks)]
        return Coded(
            payload=payload,
            decoded=attempt.decoded[frames],
            predicted_errors=np.sqrt(expected * samples * shares).tolist(),
            ranks=ranks.tolist(),
            singular_values=first_plane[: _with_spare(_with_spare(int(ranks[0])))].tolist(),
            energy_kept=float(1 - dropped.sum() / energy) if energy else 1.0,
            curve=list(zip(sizes.tolist(), rmses.tolist(), strict=True)),
            stored_numbers=int(ranks.sum()) * (layout.height + layout.width + 1),
        )

    def _mean_squares(self, unrounded: NDArray[Any]) -> NDArray[Any]:
        return np.array(list(map(after_rounding, unrounded))) if self._is_whole else unrounded


def _spectra_of(batch: Batch, rank: int) -> Spectra:
    xp, goal = namespace_of(batch.pixels), batch.goals[0]
    height, width = batch.pixels.shape[2:4]
    planes = xp.moveaxis(batch.pixels, -1, 2).reshape(-1, height, width)
    if max(max(-layout.low, layout.high) for layout in batch.layouts) > 1e30:
        planes = planes.astype(np.float64, copy=False)  # σ would overflow float32.
    tolerance = _ENERGY_TOLERANCE if goal.energy else _TOLERANCE
    if not goal.rank and is_solved_directly(height, width, rank, tolerance):
        rank = min(height, width)  # The direct solver finds them all anyway.
    return Spectra.of(planes, min(rank, height, width), tolerance)

"""Exact and palette pages: where no other was made, or where `auto` finds them better."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import auto, exact, goals
from eigenpress.codec.container import EXACT
from eigenpress.codec.lossy import LossyCoder
from eigenpress.codec.survey import Survey, survey
from eigenpress.codec.work import Order, Outcome
from eigenpress.kernels.device import CPU, Array, namespace_of
from eigenpress.options import Options


class Rivals:
    """For one surveyed batch. Images go by their positions in it."""

    def __init__(self, orders: Sequence[Order], scene: Survey, options: Options) -> None:
        self._orders, self._scene, self._options = orders, scene, options
        self._samples: dict[int, NDArray[Any]] = {}
        self._palettes: dict[int, list[Outcome]] = {}
        self._foregone: dict[int, Outcome] = {}

    def sure_to_beat(self, coder: LossyCoder) -> Collection[int]:
        """The images whose palette is so far below the coder's forecast that it need not run."""
        if self._options.method != "auto":
            return ()
        graphics = [i for i in range(len(self._orders)) if self._palette_may_win(i, math.inf)]
        least = {i: auto.least_for(size) for i, size in coder.forecast_bytes(graphics).items()}
        hopeful = [i for i, size in least.items() if self._palette_may_win(i, size)]
        self._fetch(hopeful)
        self._foregone = {
            i: page
            for i in hopeful
            for page in self._palette(i)
            if page.size < least[i] and auto.palette_is_final(page, self._novel[i])
        }
        return self._foregone.keys()

    def better_than(self, lossy: dict[int, Outcome]) -> dict[int, Outcome]:
        """The pages that are to be used in place of `lossy`, or where it has none."""
        orders, options = self._orders, self._options
        missing = [i for i in range(len(orders)) if i not in lossy and i not in self._foregone]
        if options.rank or options.energy:
            # An exact page is no truncation, unless there is nothing to truncate.
            missing = [i for i in missing if not self._scene.count[i].any()]
        sizes = {i: outcome.size for i, outcome in lossy.items() if options.method == "auto"}
        for_palette = {i for i, size in sizes.items() if self._palette_may_win(i, size)}
        for_exact = set(missing) | {
            i
            for i, size in sizes.items()
            if auto.exact_may_win(orders[i], size, self._novel[i], options)
        }

        outcomes, wanted = dict(self._foregone), sorted(for_exact | for_palette)
        self._fetch(wanted)
        for i in wanted:
            order, samples, novel = orders[i], self._samples[i], self._novel[i]
            to_beat = max(sizes.get(i, math.inf), order.budget or 0)
            rivals = self._palette(i) if i in for_palette else []
            is_settled = any(auto.palette_is_final(rival, novel) for rival in rivals)
            if i in for_exact and not is_settled and auto.passes_its_trial(samples, to_beat, novel):
                rivals = [_exactly(order, samples, self._scene, i, novel, options), *rivals]
            if rivals and (best := min(rivals, key=lambda rival: rival.size)).size <= to_beat:
                outcomes[i] = best
        return outcomes

    @cached_property
    def _novel(self) -> list[float]:
        return list(auto.novelty(self._scene.pixels).tolist())

    def _palette_may_win(self, image: int, to_beat: float) -> bool:
        return auto.palette_may_win(self._orders[image], to_beat, self._novel[image], self._options)

    def _fetch(self, images: list[int]) -> None:
        new = [i for i in images if i not in self._samples]
        fetched = _on_host([self._orders[i].picture.pixels for i in new])
        self._samples.update(zip(new, fetched, strict=True))

    def _palette(self, image: int) -> list[Outcome]:
        if image not in self._palettes:
            order, samples = self._orders[image], self._samples[image]
            self._palettes[image] = _with_a_palette(order, samples, self._options)
        return self._palettes[image]


def _on_host(arrays: list[Array]) -> Sequence[NDArray[Any]]:
    return list(CPU.stack(arrays)) if arrays and namespace_of(arrays[0]) is not np else arrays


def _exactly(
    order: Order, samples: Array, scene: Survey, image: int, novel: float, options: Options
) -> Outcome:
    picture, decoded = order.picture, order.picture.pixels
    if picture.has_alpha and options.method != "exact" and not goals.is_lossless(picture, options):
        samples = _without_hidden(samples)
        decoded = samples if namespace_of(decoded) is np else _without_hidden(decoded)
    care = auto.care_for(novel, options.effort)
    sections = order.blank.sections | {EXACT: exact.encode(samples, care)}
    return Outcome(
        page=replace(order.blank, sections=sections),
        decoded=decoded,
        method="exact",
        device=CPU.name,
        peaks=scene.peaks(image, picture.names is not None),
        counts=scene.count[image].tolist(),
    )


def _with_a_palette(order: Order, samples: NDArray[Any], options: Options) -> list[Outcome]:
    scene = survey(samples[None], order.picture, keep_hidden=False)
    found = LossyCoder([order], scene, "palette", options, CPU).run().values()
    xp = namespace_of(order.picture.pixels)
    return [replace(outcome, decoded=xp.asarray(outcome.decoded)) for outcome in found]


def _without_hidden(pixels: Array) -> Array:
    return namespace_of(pixels).where(pixels[..., -1:] == 0, pixels.dtype.type(0), pixels)

"""Exact and palette pages: where no other was made, or where `auto` finds them better."""

import math
from collections.abc import Sequence
from dataclasses import replace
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


def better_outcomes(
    orders: Sequence[Order], scene: Survey, lossy: dict[int, Outcome], options: Options
) -> dict[int, Outcome]:
    """By position in the batch, the pages that are to be used in place of `lossy`."""
    missing = [i for i in range(len(orders)) if i not in lossy]
    if options.rank or options.energy:
        # An exact page is no truncation, unless there is nothing to truncate.
        missing = [i for i in missing if not scene.count[i].any()]
    if options.method != "auto" and not missing:
        return {}
    novel = auto.novelty(scene.pixels).tolist()
    sizes = {i: outcome.size for i, outcome in lossy.items() if options.method == "auto"}
    facts = {i: (orders[i], size, novel[i], options) for i, size in sizes.items()}
    for_exact = {*missing, *(i for i in facts if auto.exact_may_win(*facts[i]))}
    for_palette = {i for i in facts if auto.palette_may_win(*facts[i])}

    outcomes, wanted = {}, sorted(for_exact | for_palette)
    sources = _on_host([orders[i].picture.pixels for i in wanted])
    for i, samples in zip(wanted, sources, strict=True):
        order = orders[i]
        to_beat = max(sizes[i], order.budget or 0) if i in sizes else math.inf
        rivals = _with_a_palette(order, samples, options) if i in for_palette else []
        is_settled = any(auto.palette_is_final(rival, novel[i]) for rival in rivals)
        if i in for_exact and not is_settled and auto.passes_its_trial(samples, to_beat, novel[i]):
            rivals.insert(0, _exactly(order, samples, scene, i, novel[i], options))
        if rivals and (best := min(rivals, key=lambda rival: rival.size)).size <= to_beat:
            outcomes[i] = best
    return outcomes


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

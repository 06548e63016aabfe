"""Exact pages: where no lossy one was made, or where `auto` finds the exact one better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import auto, exact, goals
from eigenpress.codec.container import EXACT
from eigenpress.codec.survey import Survey
from eigenpress.codec.work import Order, Outcome
from eigenpress.kernels.device import CPU, Array, namespace_of
from eigenpress.options import Options


def exact_outcomes(
    orders: Sequence[Order], scene: Survey, lossy: dict[int, Outcome], options: Options
) -> dict[int, Outcome]:
    """By position in the batch, the exact pages that are to be used."""
    wanted = [i for i in range(len(orders)) if i not in lossy]
    if options.rank or options.energy:
        # An exact page is no truncation, unless there is nothing to truncate.
        wanted = [i for i in wanted if not scene.count[i].any()]
    if options.method != "auto" and not wanted:
        return {}
    novel = auto.novelty(scene.pixels).tolist()
    sizes = {i: outcome.size for i, outcome in lossy.items() if options.method == "auto"}
    wanted += [i for i in sizes if auto.exact_may_win(orders[i], sizes[i], novel[i], options)]

    outcomes = {}
    for i, samples in zip(
        wanted, _on_host([orders[i].picture.pixels for i in wanted]), strict=True
    ):
        to_beat = max(sizes[i], orders[i].budget or 0) if i in sizes else None
        if to_beat is None or not auto.fails_its_trial(samples, to_beat, novel[i]):
            found = _exactly(
                orders[i], samples, scene, i, auto.care_for(novel[i], options), options
            )
            if to_beat is None or found.size <= to_beat:
                outcomes[i] = found
    return outcomes


def _on_host(arrays: list[Array]) -> Sequence[NDArray[Any]]:
    return list(CPU.stack(arrays)) if arrays and namespace_of(arrays[0]) is not np else arrays


def _exactly(
    order: Order, samples: Array, scene: Survey, image: int, care: exact.Care, options: Options
) -> Outcome:
    picture, decoded = order.picture, order.picture.pixels
    if picture.has_alpha and options.method != "exact" and not goals.is_lossless(picture, options):
        samples = _without_hidden(samples)
        decoded = samples if namespace_of(decoded) is np else _without_hidden(decoded)
    sections = order.blank.sections | {EXACT: exact.encode(samples, care)}
    return Outcome(
        page=replace(order.blank, sections=sections),
        decoded=decoded,
        method="exact",
        device=CPU.name,
        peaks=scene.peaks(image, picture.names is not None),
        counts=scene.count[image].tolist(),
    )


def _without_hidden(pixels: Array) -> Array:
    return namespace_of(pixels).where(pixels[..., -1:] == 0, pixels.dtype.type(0), pixels)

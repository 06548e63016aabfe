"""Codes pages: like ones share a batch, and each ends as the better of lossy and exact."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenpress.codec import auto, exact, goals
from eigenpress.codec.container import EXACT
from eigenpress.codec.lossy import LossyCoder
from eigenpress.codec.survey import Survey, survey
from eigenpress.codec.work import Order, Outcome
from eigenpress.errors import EigenpressError, LimitError, TargetError
from eigenpress.kernels.device import (
    CPU,
    Array,
    Device,
    namespace_of,
    rows_of,
    run_in_batches,
    to_host,
)
from eigenpress.kernels.metrics import ssim
from eigenpress.options import Options
from eigenpress.picture import Picture

WORKING_BYTES_PER_SAMPLE = 32
"""A generous guess at what coding needs, for sizing batches."""


def kind_of(picture: Picture) -> Hashable:
    """Pictures of one kind can be stacked and coded alike."""
    pixels = picture.pixels
    where = namespace_of(pixels).__name__
    return pixels.shape, pixels.dtype, picture.mode, picture.bit_depth, repr(picture.nodata), where


def encode_pages(
    orders: Sequence[Order], options: Options, device: Device
) -> list[Outcome | EigenpressError]:
    kinds = defaultdict(list)
    for position, order in enumerate(orders):
        kinds[kind_of(order.picture)].append(position)
    outcomes: dict[int, Outcome | EigenpressError] = {}
    for positions in kinds.values():
        like = orders[positions[0]].picture
        method = auto.first_method(like, options)
        done = run_in_batches(
            partial(_encode_batch, method=method, options=options),
            [orders[position] for position in positions],
            CPU if method == "exact" else device,
            item_bytes=like.pixels.size * WORKING_BYTES_PER_SAMPLE,
            too_large=lambda _, error: LimitError(str(error)),
        )
        outcomes.update(zip(positions, done, strict=True))
    return [outcomes[position] for position in range(len(orders))]


def _encode_batch(
    orders: Sequence[Order], device: Device, *, method: str, options: Options
) -> list[Outcome | EigenpressError]:
    like = orders[0].picture
    pixels = device.stack([order.picture.pixels for order in orders])
    scene = survey(pixels, like, keep_hidden=goals.is_lossless(like, options))
    outcomes: dict[int, Outcome] = {}
    if method != "exact":
        outcomes = LossyCoder(orders, scene, method, options, device).run()
    if device.is_gpu and namespace_of(like.pixels) is np and outcomes:
        _bring_home(outcomes, scene)

    chooses = options.method == "auto"
    missing = [i for i in range(len(orders)) if i not in outcomes]
    if options.rank or options.energy:
        missing = [i for i in missing if not scene.count[i].any()]
    if chooses or missing:
        novel = auto.novelty(pixels).tolist()
        rivals = [
            i
            for i in outcomes
            if chooses and auto.exact_may_win(orders[i], outcomes[i].size, novel[i])
        ]
        wanted = missing + rivals
        sources = [orders[i].picture.pixels for i in wanted]
        on_host = CPU.stack(sources) if sources and namespace_of(like.pixels) is not np else sources
        for i, samples in zip(wanted, on_host, strict=True):
            found = _exactly(
                orders[i], samples, scene, i, auto.care_for(novel[i], options), options
            )
            if i not in outcomes or found.size <= max(outcomes[i].size, orders[i].budget or 0):
                outcomes[i] = found
    unfit = TargetError("its values are too large or too close together for a truncated SVD")
    return [outcomes.get(i, unfit) for i in range(len(orders))]


def _bring_home(outcomes: dict[int, Outcome], scene: Survey) -> None:
    """Download reconstructions in one transfer, measuring SSIM while the GPU still has them."""
    xp, images = namespace_of(scene.colour), list(outcomes)
    decoded = xp.stack([outcomes[i].decoded for i in images])
    scores = ssim(
        rows_of(scene.colour, images),
        decoded[..., : scene.colour.shape[-1]],
        np.array([outcomes[i].peaks for i in images]),
        None if scene.counted is None else rows_of(scene.counted, images),
    )
    for i, pixels, frame_scores in zip(images, to_host(decoded), scores, strict=True):
        outcomes[i].decoded, outcomes[i].ssims = pixels, frame_scores


def _exactly(
    order: Order, samples: Any, scene: Survey, image: int, care: exact.Care, options: Options
) -> Outcome:
    picture = order.picture
    decoded = picture.pixels
    if picture.has_alpha and options.method != "exact" and not goals.is_lossless(picture, options):
        samples, decoded = _without_hidden(samples), _without_hidden(decoded)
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

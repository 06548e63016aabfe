"""Codes pages: like ones share a batch, and each ends as the best that was tried."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from eigenpress.codec import auto, goals
from eigenpress.codec.lossy import LossyCoder
from eigenpress.codec.rivals import Rivals
from eigenpress.codec.survey import Survey, survey
from eigenpress.codec.work import Order, Outcome
from eigenpress.errors import EigenpressError, LimitError, TargetError
from eigenpress.kernels.device import (
    CPU,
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
    rivals = Rivals(orders, scene, options)
    if method != "exact":
        coder = LossyCoder(orders, scene, method, options, device)
        outcomes = coder.run(leaving=rivals.sure_to_beat(coder))
        del coder  # It may hold a copy of the pixels.
    if device.is_gpu and namespace_of(like.pixels) is np and outcomes:
        _bring_home(outcomes, scene)
    outcomes |= rivals.better_than(outcomes)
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

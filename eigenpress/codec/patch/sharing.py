"""Deciding what the frames of one item share, and coding it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.domain import Domain, take
from eigenpress.codec.patch.encoder import encode_stack
from eigenpress.codec.patch.forecast import Forecast, at_step
from eigenpress.codec.patch.outlook import look_over
from eigenpress.codec.patch.stack import Image, Stack
from eigenpress.codec.patch.weights import Weights
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.patch import eigenimages
from eigenpress.kernels.patch.geometry import TILE

_TRIAL_TILES, _MOST_TRIALS = 24, 4
_CHUNK_SAMPLES = 2**22
# The trial is an estimate, so sharing must win it clearly.
_LEAST_SAVING = 0.08
# A header and a stream's fixed bytes, in the units of `eigenimages.costs`.
_IMAGE_COST = 800


@dataclass(frozen=True)
class Sharing:
    images: list[Image]
    """The mean, then the eigen-images."""
    frames: NDArray[np.intp]
    """The frames that are predicted from them."""
    weights: Weights
    base: Array
    """The prediction of those frames, in working numbers."""


def find_sharing(stack: Stack) -> Sharing | None:
    """What the frames of `stack` do well to share, if anything."""
    xp, (count, height, width, _) = namespace_of(stack.pixels), stack.pixels.shape
    working = stack.domain.to_working(stack.pixels)
    outlook = look_over(working)
    step = _common_step(outlook.whole, stack)
    axes = xp.asarray(outlook.axes[0].astype(np.float32))
    tiles = eigenimages.to_tiles(working)
    frames, usual_gains = _frames_that_share(tiles, axes, step)
    if len(frames) < 2:
        return None
    if len(frames) < count:
        tiles, stack = tiles[:, xp.asarray(frames)], stack.take(frames)

    images, weights, rest = _fit(tiles, usual_gains, axes, step, (height, width))
    # The mean's error recurs in every frame, as if it were this much brighter.
    loudness = math.sqrt(len(frames))
    of_mean = look_over(images[:1] * np.float32(loudness)).whole
    of_others = [look_over(images[1:]).whole] if len(images) > 1 else []
    total = Forecast.together([of_mean, *of_others, look_over(rest).whole])
    step = _common_step(total, stack)

    def coded(some: Array, aim: Aim, lapped: bool | None) -> list[Image | None]:
        domain = Domain.unbounded(len(some))
        return encode_stack(
            replace(stack, pixels=some, counted=None, domain=domain, aim=aim, lapped=lapped)
        )

    found = coded(images[:1], _aim_of_mean(stack, of_mean, total, step), None)
    if len(images) > 1:
        # An eigen-image has nothing in common from tile to tile.
        found += coded(images[1:], Aim("step", np.full(len(images) - 1, step)), False)
    shared = [image for image in found if image is not None]
    if len(shared) < len(found):
        return None
    decoded = xp.stack([image.decoded for image in shared])
    lengths = to_host(xp.sqrt((eigenimages.to_tiles(decoded) ** 2).sum((2, 3)).max(0)))
    grid = to_host(weights).swapaxes(0, 1).reshape(len(frames), -(-height // TILE), -1, len(shared))
    stored = Weights.nearest(grid, to_host(usual_gains), step / np.maximum(lengths, step))
    return Sharing(shared, frames, stored, eigenimages.predict(decoded, xp.asarray(stored.values)))


def _common_step(forecast: Forecast, stack: Stack) -> float:
    """The one step at which all frames together meet their aims."""
    limits = stack.aim.limits
    limit = limits.min() if stack.aim.kind == "max_error" else limits.sum()
    steps, _ = Aim(stack.aim.kind, np.array([limit])).first_steps(
        Forecast.together([forecast]), stack.domain.take(slice(1)), stack.pixels.size
    )
    return float(steps[0])


def _frames_that_share(tiles: Array, axes: Array, step: float) -> tuple[NDArray[np.intp], Array]:
    """From a trial on a few tiles: the frames that gain, and the usual gain of each."""
    xp = namespace_of(tiles)
    spread = np.unique((np.arange(_TRIAL_TILES) * 0.618 % 1 * len(tiles)).astype(int))
    trial = take(tiles, spread).astype(np.float32)
    alone = to_host(eigenimages.costs(trial, axes, step).sum(0))
    frames = np.arange(trial.shape[1])
    for _ in range(_MOST_TRIALS):
        if len(frames) < 2:
            break
        some = trial[:, xp.asarray(frames)]
        usual_gains = xp.asarray(np.median(to_host(eigenimages.fit_mean(some, step)[1]), axis=0))
        shared = eigenimages.fit_shared(some, usual_gains, axes, step)
        savings = alone[frames] - to_host(eigenimages.costs(shared.deviations, axes, step).sum(0))
        gaining = savings > _LEAST_SAVING * alone[frames]
        if gaining.all():
            shared.images[:, 0] *= np.float32(math.sqrt(len(frames)))
            price = to_host(eigenimages.costs(shared.images, axes, step).sum())
            price = price + _IMAGE_COST * shared.images.shape[1] * len(spread) / len(tiles)
            pays = savings.sum() - price > _LEAST_SAVING * alone[frames].sum()
            return frames if pays else frames[:0], usual_gains
        frames = frames[gaining]
    return frames[:0], None


def _fit(
    tiles: Array, usual_gains: Array, axes: Array, step: float, size: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The shared images, the weights by tile and frame, and the frames' deviations."""
    xp = namespace_of(tiles)
    run = max(_CHUNK_SAMPLES // tiles[0].size, 1) if xp is np else len(tiles)
    parts = [
        eigenimages.fit_shared(tiles[at : at + run].astype(np.float32), usual_gains, axes, step)
        for at in range(0, len(tiles), run)
    ]
    most = max(part.images.shape[1] for part in parts)

    def joined(arrays: list[Array], axis: int) -> Array:
        rims = (
            [(0, most - a.shape[axis] if n == axis else 0) for n in range(a.ndim)] for a in arrays
        )
        return xp.concatenate([xp.pad(a, rim) for a, rim in zip(arrays, rims, strict=True)])

    images = eigenimages.from_tiles(joined([part.images for part in parts], 1), *size)
    rest = eigenimages.from_tiles(xp.concatenate([part.deviations for part in parts]), *size)
    return images, joined([part.weights for part in parts], 2), rest


def _aim_of_mean(stack: Stack, of_mean: Forecast, total: Forecast, step: float) -> Aim:
    """Its share of the allowance, so that it meets the target alone where all frames are alike."""

    def share(part: NDArray[Any], whole: NDArray[Any]) -> Any:
        return at_step(part, step) / np.maximum(at_step(whole, step), 1e-30)

    if stack.aim.kind == "bytes":
        room = stack.aim.limits.sum() - 50 * len(stack.pixels)
        return Aim("bytes", room * share(of_mean.bits, total.bits))
    if stack.aim.kind == "squared_error":
        allowed = stack.aim.working_errors(stack.domain, stack.samples).min()
        wanted = allowed * share(of_mean.errors, total.errors)
        if wanted > 1e-3 * allowed:
            return Aim("squared_error", wanted)
    return Aim("step", np.array([step / math.sqrt(len(stack.pixels))]))

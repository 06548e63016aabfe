"""From the target that a user names to the goal that a method meets, and whether it was met."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenpress.codec.method import Goal
from eigenpress.codec.survey import Survey
from eigenpress.kernels.metrics import ErrorSums
from eigenpress.options import DEFAULT_PSNR, Options
from eigenpress.picture import Picture

# Keeps a measurement that sums in another order from landing a hair under the target.
_ROUNDING_MARGIN = 1 - 1e-9


def is_lossless(picture: Picture, options: Options) -> bool:
    if options.target is None:
        return picture.bit_depth != 8 or picture.pixels.dtype.itemsize != 1
    if options.max_error is None:
        return False
    return options.max_error == 0 or (options.max_error < 1 and picture.pixels.dtype.kind != "f")


def raw_bytes(pages: Sequence[Picture]) -> int:
    return sum(page.pixels.nbytes for page in pages)


def byte_budget(pages: Sequence[Picture], options: Options) -> int | None:
    """The most bytes that one image's file may take, if the target is a size."""
    if options.ratio is None:
        return options.max_bytes
    return int(min(raw_bytes(pages) / options.ratio, 2**62))


def error_goal(options: Options, scene: Survey, image: int, peaks: list[float]) -> Goal:
    """The goal for any target but a size."""
    if options.max_error is not None:
        return Goal(max_error=_largest_error(options.max_error, scene, image))
    if options.rank or options.energy:
        return Goal(rank=options.rank, energy=options.energy)
    share = 10 ** (-(options.psnr or DEFAULT_PSNR) / 10) * _ROUNDING_MARGIN
    counts = scene.count[image].tolist()
    return Goal(squared_error=tuple(n * p * p * share for n, p in zip(counts, peaks, strict=True)))


def loosest_goal(scene: Survey, image: int) -> Goal:
    """A goal that any picture within the bounds meets, and so the one with the smallest payload."""
    low, high = scene.bounds(image)
    worst = 4.0 * (high - low) ** 2 or 1.0
    return Goal(squared_error=tuple(worst * max(1, n) for n in scene.count[image].tolist()))


def is_met(goal: Goal, payload_bytes: int, sums: ErrorSums) -> bool:
    squared = sums.squared_error.sum(-1)
    if goal.squared_error is not None:
        return bool((squared <= goal.squared_error).all())
    if goal.max_error is not None:
        return bool(sums.max_error.max() <= goal.max_error)
    fits = goal.payload_bytes is None or payload_bytes <= goal.payload_bytes
    return fits and bool(np.isfinite(squared).all())


def tightened(goal: Goal) -> Goal:
    """What to ask for after a near miss, as when samples had to move off the no-data value."""
    if goal.squared_error is not None:
        return replace(goal, squared_error=tuple(0.985 * each for each in goal.squared_error))
    return goal if goal.max_error is None else replace(goal, max_error=0.9 * goal.max_error)


def _largest_error(allowed: float, scene: Survey, image: int) -> float:
    low, high = scene.bounds(image)
    allowed = min(allowed, float(high - low))
    if scene.colour.dtype.kind == "f":
        return allowed
    # A sample that decodes to the no-data value is moved one level on.
    may_move = scene.nodata is not None and low < scene.nodata < high
    return max(0, math.floor(allowed) - int(may_move))

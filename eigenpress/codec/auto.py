"""Which method to try first, and whether an exact page could do better, from a few rows."""

import math
import operator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import exact, goals
from eigenpress.codec.exact import care
from eigenpress.codec.work import Order, Outcome
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.options import Effort, Options
from eigenpress.picture import Picture

_ROWS, _FRAMES, _CHANNELS = 24, 3, 4
_GOLDEN_RATIO = 1.618034
# Photos have a novelty of 0.5 or more, and screenshots one below 0.1.
_GRAPHICS_NOVELTY = 0.3
# The least that a page takes for each byte of its novel pixels, as a rule: with a palette, and
# exact for graphics, for a smooth photo, and for any photo whose lossy page comes near it.
_LEAST_WITH_A_PALETTE, _LEAST_FOR_GRAPHICS = 0.04, 0.12
_LEAST_IN_A_BUDGET, _LEAST_FOR_PHOTOS = 0.2, 0.4
# The forecast knows nothing of splits or flat patches. The training graphics took 37–100% of it.
_LEAST_OF_A_FORECAST = 0.3
_TABLE_BYTES = 500
_TINY_PIXELS = 64
_TRIAL_BAND, _TRIAL_SHARE, _TRIAL_SLACK = 8, 16, 1.1


def first_method(picture: Picture, options: Options) -> str:
    if not goals.is_lossless(picture, options):
        return "patch" if options.method == "auto" else options.method
    frames, _, _, channels = picture.pixels.shape
    # On one 8-bit picture WebP is as small and as quick. With more to share, `patch` gains 10-40%.
    has_more = picture.bit_depth > 8 or (picture.bit_depth == 8 and (frames > 1 or channels > 4))
    wants_patch = options.method == "patch" or (options.method == "auto" and has_more)
    return "patch" if wants_patch and picture.pixels.dtype.kind != "f" else "exact"


def novelty(pixels: Array) -> NDArray[Any]:
    """For each image of a stack, the share of pixels unlike both the one above and to the left."""
    images, frames, height, width, channels = pixels.shape
    if min(height, width) < 2:
        return np.ones(images)
    some = pixels[:, :: math.ceil(frames / _FRAMES), ..., :: math.ceil(channels / _CHANNELS)]
    # Evenly spaced rows could all fall between the lines of a text.
    count = min(_ROWS, math.ceil(height / 5))
    places = (np.arange(count) + np.arange(1, count + 1) * _GOLDEN_RATIO % 1) / count
    tops = namespace_of(pixels).asarray((places * (height - 1)).astype(np.intp))
    rows, above = some[:, :, tops + 1], some[:, :, tops]

    def unlike(a: Array, b: Array) -> Array:
        differs = a != b
        return reduce(operator.or_, (differs[..., c] for c in range(differs.shape[-1])))

    new = unlike(rows, above)[..., 1:] & unlike(rows[..., 1:, :], rows[..., :-1, :])
    return np.asarray(to_host(new.sum((1, 2, 3))) / math.prod(new.shape[1:]))


def exact_may_win(order: Order, lossy_bytes: int, novel: float, options: Options) -> bool:
    """Whether an exact page might be smaller than the lossy one, or within the budget."""
    pixels, budget = order.picture.pixels, order.budget or 0
    if math.prod(pixels.shape[:3]) <= _TINY_PIXELS or goals.is_lossless(order.picture, options):
        return True
    novel_bytes = novel * pixels.nbytes
    if novel < _GRAPHICS_NOVELTY:
        least = _LEAST_FOR_GRAPHICS if order.budget is None else _LEAST_WITH_A_PALETTE / 2
        return bool(max(lossy_bytes, budget) > least * novel_bytes)
    if order.budget is None:
        return bool(lossy_bytes > _LEAST_FOR_PHOTOS * novel_bytes + _TABLE_BYTES)
    return bool(
        budget > _LEAST_IN_A_BUDGET * novel_bytes or not 0.9 * budget < lossy_bytes <= budget
    )


def passes_its_trial(samples: NDArray[Any], to_beat: float, novel: float) -> bool:
    """Whether some bands of rows leave a large exact page a chance.

    The bands are no guide to graphics, which copy from far away.
    """
    rows = samples.reshape(-1, *samples.shape[2:])
    chosen = np.arange(len(rows)) // _TRIAL_BAND % _TRIAL_SHARE == _TRIAL_SHARE // 2
    if novel < _GRAPHICS_NOVELTY or chosen.sum() < 2 * _TRIAL_BAND or to_beat == math.inf:
        return True
    estimate = len(exact.encode(rows[chosen][None])) / chosen.mean()
    return bool(estimate <= _TRIAL_SLACK * to_beat)


def least_for(forecast_bytes: float) -> float:
    """The least that a `patch` page of graphics comes to."""
    return _LEAST_OF_A_FORECAST * forecast_bytes


def palette_may_win(order: Order, lossy_bytes: float, novel: float, options: Options) -> bool:
    picture, pixels = order.picture, order.picture.pixels
    return bool(
        novel < _GRAPHICS_NOVELTY
        and lossy_bytes > _LEAST_WITH_A_PALETTE * novel * pixels.nbytes
        and options.target in (None, "psnr")
        and not goals.is_lossless(picture, options)
        and (pixels.dtype, len(pixels), picture.nodata) == (np.uint8, 1, None)
        and pixels.shape[-1] <= _CHANNELS
    )


def palette_is_final(outcome: Outcome, novel: float) -> bool:
    """One that drops colours beats an exact page, unless it is so small that the image repeats."""
    drops_colours = outcome.sums is not None and outcome.sums.squared_error.any()
    least = _LEAST_WITH_A_PALETTE * novel * outcome.page.raw_bytes
    return bool(drops_colours and outcome.size > least)


def care_for(novel: float, effort: Effort) -> care.Care:
    if effort == "max":
        return care.UTMOST
    return care.THOROUGH if novel < _GRAPHICS_NOVELTY else care.QUICK

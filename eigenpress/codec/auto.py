"""Which method to try first, and whether an exact file could do better, from a few rows."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import goals
from eigenpress.codec.exact import Care
from eigenpress.codec.work import Order
from eigenpress.kernels.device import Array, to_host
from eigenpress.options import Options
from eigenpress.picture import Picture

_ROWS, _FRAMES, _CHANNELS = 24, 3, 4
_GRAPHICS_NOVELTY = 0.3
_TINY_PIXELS = 64


def first_method(picture: Picture, options: Options) -> str:
    if goals.is_lossless(picture, options) and options.method != "patch":
        return "exact"
    return (
        ("plane" if options.max_error is None else "exact")
        if options.method == "auto"
        else options.method
    )


def novelty(pixels: Array) -> NDArray[Any]:
    """For each image of a stack, the share of pixels unlike both the one above and to the left."""
    images, frames, height, width, channels = pixels.shape
    if min(height, width) < 2:
        return np.ones(images)
    step = math.ceil((height - 1) / _ROWS) | 1
    some = pixels[:, :: math.ceil(frames / _FRAMES), ..., :: math.ceil(channels / _CHANNELS)]
    rows, above = some[:, :, 1::step], some[:, :, :-1:step]

    def unlike(a: Array, b: Array) -> Array:
        differs = a != b
        return reduce(lambda x, y: x | y, (differs[..., c] for c in range(differs.shape[-1])))

    new = unlike(rows, above)[..., 1:] & unlike(rows[..., 1:, :], rows[..., :-1, :])
    return np.asarray(to_host(new.sum((1, 2, 3))) / math.prod(new.shape[1:]))


def exact_may_win(order: Order, lossy_bytes: int, novel: float) -> bool:
    """Whether an exact page might be smaller than the lossy one, or within the budget."""
    pixels = order.picture.pixels
    count = math.prod(pixels.shape[:3])
    to_beat = max(lossy_bytes, order.budget or 0)
    share = 0.03 if novel < _GRAPHICS_NOVELTY else 0.25
    return count <= _TINY_PIXELS or bool(to_beat > share * novel * pixels.nbytes)


def care_for(novel: float, options: Options) -> Care:
    if options.effort == "max":
        return Care.UTMOST
    return Care.THOROUGH if novel < _GRAPHICS_NOVELTY else Care.QUICK

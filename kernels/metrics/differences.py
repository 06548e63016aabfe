"""Sums of the differences between two images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.lanes import lanes, loose
from eigenpress.kernels.metrics.stripes import Stripe, stripes, sum_type

# A frame is folded into lines of whole pixels, and each place in a line has its own sums.
_SAMPLES_IN_A_LINE = 192
_LINES_IN_A_BLOCK = 256


@dataclass(frozen=True)
class ErrorSums:
    """A figure for each channel of each frame: (..., channels)."""

    squared_error: NDArray[Any]
    max_error: NDArray[Any]
    energy: NDArray[Any]
    """The sum of the original's squares."""
    count: NDArray[Any]


def error_sums(original: Array, decoded: Array, counted: Array | None = None) -> ErrorSums:
    channels, dtype = original.shape[-1], sum_type(original, decoded)
    parts = np.array([_sums_of(s, channels, dtype) for s in stripes(original, decoded, counted)])
    parts = parts.reshape(len(parts), 4, *original.shape[:-3], channels)
    squared_error, _, energy, count = parts.sum(axis=0)
    return ErrorSums(squared_error, parts[:, 1].max(axis=0), energy, count)


def _sums_of(stripe: Stripe, channels: int, dtype: Any) -> NDArray[Any]:
    xp = namespace_of(stripe.original)
    frames, samples = stripe.original.shape
    pixels = -(-_SAMPLES_IN_A_LINE // channels)
    line = pixels * channels
    blocks = -(-samples // (line * _LINES_IN_A_BLOCK))
    sums = xp.zeros((4, frames, blocks, line), dtype)
    # A CPU's lane takes a line at once, in vectors. A GPU's takes one place, beside its neighbours.
    places = line if xp is np else 1
    _add_up(frames * blocks * line // places, *stripe[:4], places, dtype(0), *sums)

    totals = sums.sum(axis=2, dtype=np.float64).reshape(4, frames, pixels, channels).sum(axis=2)
    totals[1] = sums[1].max(axis=1).reshape(frames, pixels, channels).max(axis=1)
    if not stripe.is_masked:
        totals[3] = samples // channels
    return to_host(totals)


@lanes(grain=32)
@loose
def _add_up(
    lane: int,
    original: Array,
    decoded: Array,
    counted: Array,
    is_masked: bool,
    places: int,
    zero: Any,
    squares: Array,
    largest: Array,
    energies: Array,
    counts: Array,
) -> None:
    blocks, line = int(squares.shape[1]), int(squares.shape[2])
    first = lane * places % line
    block = lane * places // line % blocks
    frame = lane * places // line // blocks
    samples = int(original.shape[1])
    stop = min((block + 1) * _LINES_IN_A_BLOCK * line, samples)
    for start in range(block * _LINES_IN_A_BLOCK * line, stop, line):
        for place in range(first, min(first + places, samples - start)):
            value = zero + original[frame, start + place]
            other = zero + decoded[frame, start + place]
            if is_masked:
                weight = counted[frame, start + place]
                counts[frame, block, place] += weight
                value = value if weight else zero
                other = other if weight else zero
            error = abs(value - other)
            squares[frame, block, place] += error * error
            energies[frame, block, place] += value * value
            # Without the sum this becomes a masked store, which some CPUs take very slowly.
            largest[frame, block, place] = zero + max(largest[frame, block, place], error)

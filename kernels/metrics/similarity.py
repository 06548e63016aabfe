"""Structural similarity, as scikit-image defines it by default: 7×7 windows of equal weights.

With s and d the sum and the difference of the two images, every term comes from four window sums:
of s, d, s² and d². Each lane slides them down the columns of a tile, and adds them across.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.metrics.stripes import Stripe, kept, stripes, sum_type

_WINDOW = 7
_REACH = _WINDOW // 2
_K1, _K2 = 0.01, 0.03
# (rows, samples): a CPU's tile has sums that fill its first cache, and a GPU needs many tiles.
_CPU_TILE, _GPU_TILE = (128, 1024), (32, 32)


def ssim(
    original: Array, decoded: Array, peak: ArrayLike, counted: Array | None = None
) -> NDArray[Any]:
    """Each frame's mean over its channels: (...). NaN where nothing counts.

    `peak` is the range of the data, as a number or a host array that broadcasts against (...).
    A window counts if its centre does, and its statistics are those of its counted samples.
    """
    outer = original.shape[:-3]
    if min(original.shape[-3:-1]) < _WINDOW:
        original, decoded, counted = _with_margins(original, decoded, counted)
    peaks = np.broadcast_to(np.asarray(peak, np.float64), outer).reshape(-1)
    # A power of two scales exactly, and keeps fourth powers in range.
    scaled, exponent = np.frexp(np.where(peaks > 0, peaks, 1))
    columns = np.ldexp(1.0, -exponent), 2 * (_K1 * scaled) ** 2, 2 * (_K2 * scaled) ** 2
    table = np.stack(columns, axis=1).astype(sum_type(original, decoded))
    constants = namespace_of(original).asarray(table)

    parts = stripes(original, decoded, counted, overlap=_WINDOW - 1)
    total, windows = np.sum([_scores_of(s, original.shape[-1], constants) for s in parts], axis=0)
    mean: NDArray[Any] = total / np.where(windows > 0, windows, math.nan)
    return mean.reshape(outer)


def _with_margins(original: Array, decoded: Array, counted: Array | None) -> list[Array]:
    """Let windows hang over the sides that are too short for them."""
    xp = namespace_of(original)
    margins = [(0, 0)] * original.ndim
    for axis in (-3, -2):
        if original.shape[axis] < _WINDOW:
            margins[axis] = (_REACH, _REACH)
    mask = xp.broadcast_to(xp.ones((), bool) if counted is None else counted, original.shape)
    return [xp.pad(array, margins) for array in (original, decoded, mask)]


def _scores_of(stripe: Stripe, channels: int, constants: Array) -> NDArray[Any]:
    """For each frame, the sum of its windows' scores and their number: (2, frames)."""
    xp = namespace_of(constants)
    frames, samples = stripe.original.shape
    row, margin = samples // stripe.rows, (_WINDOW - 1) * channels
    rows, span = _CPU_TILE if xp is np else _GPU_TILE
    span = max(span, 2 * margin)
    down, across = -(-(stripe.rows - _WINDOW + 1) // rows), -(-(row - margin) // span)
    scores = xp.empty((frames, down, across, 2))
    sums = [Scratch(span + margin, constants.dtype)] * 5
    _score_tiles(
        frames * down * across, *stripe[:4], row, channels, rows, span, constants, scores, *sums
    )
    return to_host(scores.sum(axis=(1, 2))).T


@routine
@loose
def _across(sums: Array, at: int, step: int) -> Any:
    left = sums[at] + sums[at + step] + sums[at + 2 * step] + sums[at + 3 * step]
    return left + sums[at + 4 * step] + sums[at + 5 * step] + sums[at + 6 * step]


@routine
@loose
def _slide(
    x: int, a: Any, b: Any, p: Any, q: Any, s: Array, d: Array, ss: Array, dd: Array
) -> None:
    """Samples a and b of the two images enter column x's sums, and p and q leave them."""
    s[x] += (a + b) - (p + q)
    d[x] += (a - b) - (p - q)
    ss[x] += (a + b) * (a + b) - (p + q) * (p + q)
    dd[x] += (a - b) * (a - b) - (p - q) * (p - q)


@routine
@loose
def _score(
    x: int, step: int, n: Any, s: Array, d: Array, ss: Array, dd: Array, c1: Any, c2: Any
) -> Any:
    """The score of the window of `n` samples that starts at column x."""
    both, gap = _across(s, x, step), _across(d, x, step)
    level = both * both + c1 * n * n
    spread = abs(n * _across(ss, x, step) - both * both) + c2 * max(n * n - n, n)
    error = abs(n * _across(dd, x, step) - gap * gap)
    return (level - gap * gap) * (spread - error) / ((level + gap * gap) * (spread + error))


@lanes(grain=4)
@loose
def _score_tiles(
    lane: int,
    original: Array,
    decoded: Array,
    counted: Array,
    is_masked: bool,
    row: int,
    channels: int,
    tile_rows: int,
    tile_span: int,
    constants: Array,
    scores: Array,
    n: Array,
    s: Array,
    d: Array,
    ss: Array,
    dd: Array,
) -> None:
    across = lane % scores.shape[2]
    down = lane // scores.shape[2] % scores.shape[1]
    frame = lane // scores.shape[2] // scores.shape[1]
    scale, c1, c2 = constants[frame, 0], constants[frame, 1], constants[frame, 2]
    zero = scale - scale
    one, full = zero + np.uint8(1), zero + np.uint8(_WINDOW * _WINDOW)
    first, second, mask = original[frame], decoded[frame], counted[frame if is_masked else 0]
    margin = (_WINDOW - 1) * channels
    span = min(tile_span + margin, row - across * tile_span)
    rows = min(tile_rows + _WINDOW - 1, original.shape[1] // row - down * tile_rows)
    for x in range(span):
        n[x], s[x], d[x], ss[x], dd[x] = zero, zero, zero, zero, zero
    total, windows = 0.0, 0.0
    for y in range(rows):
        entering = (down * tile_rows + y) * row + across * tile_span
        # Until the window is full no row leaves it, so the one that stands in has no weight.
        leaving = entering - _WINDOW * row if y >= _WINDOW else entering
        weight = one if y >= _WINDOW else zero
        row_total, row_windows = zero, zero
        centre = entering - _REACH * row + _REACH * channels
        windows_in_row = span - margin if y >= _WINDOW - 1 else 0
        # Each loop is written for one case, since a branch inside would keep it from vectorising.
        if is_masked:
            for x in range(span):
                enters, leaves = zero + mask[entering + x], weight * mask[leaving + x]
                a, b = (
                    kept(enters, first[entering + x], zero),
                    kept(enters, second[entering + x], zero),
                )
                p, q = (
                    kept(leaves, first[leaving + x], zero),
                    kept(leaves, second[leaving + x], zero),
                )
                _slide(x, scale * a, scale * b, scale * p, scale * q, s, d, ss, dd)
                n[x] += enters - leaves
            for x in range(windows_in_row):
                score = _score(x, channels, _across(n, x, channels), s, d, ss, dd, c1, c2)
                row_total += kept(zero + mask[centre + x], score, zero)
                row_windows += mask[centre + x]
        else:
            for x in range(span):
                a, b = scale * first[entering + x], scale * second[entering + x]
                p, q = scale * weight * first[leaving + x], scale * weight * second[leaving + x]
                _slide(x, a, b, p, q, s, d, ss, dd)
            for x in range(windows_in_row):
                row_total += _score(x, channels, full, s, d, ss, dd, c1, c2)
                row_windows += one
        total += row_total
        windows += row_windows
    scores[frame, down, across, 0] = total
    scores[frame, down, across, 1] = windows

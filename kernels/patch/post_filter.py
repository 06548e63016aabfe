"""A last filter on the decoded planes, whose taps the encoder fits by least squares.

Each tap weighs the differences between a sample and two opposite neighbours. They are clipped to
a share of the step, so the filter smooths ringing and leaves edges alone.
"""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import lanes, routine
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.primitives import Float, fma
from eigenpress.kernels.patch.geometry import TILE
from eigenpress.kernels.patch.products import copy

FILTERED_PLANES = 3
TAP_ONE = 2**9
REACH = 3

# Rows, columns, the clip in steps, and whether the neighbours are those of the first plane.
_NEAR = [(0, 1), (1, 0), (1, 1), (1, -1)]
_FAR = [(0, 2), (2, 0), (1, 2), (2, 1), (1, -2), (2, -1), (0, 3), (3, 0)]
_TAPS = np.array(
    [(*place, 0.25, 0) for place in _NEAR + _FAR]
    + [(*place, 3, 0) for place in _NEAR + _FAR[:2]]
    + [(*place, 16, 1) for place in _NEAR],
    np.float32,
)
TAPS = len(_TAPS)


def apply_filter(planes: Array, taps: Array, steps: Array) -> Array:
    """Filter (items, planes, rows, stride) with (items, filtered planes, TAPS), but for a rim."""
    xp = namespace_of(planes)
    items, count, rows, stride = planes.shape
    filtered = aligned(xp, planes.shape, np.float32)
    _filter_row(
        items * count * rows, planes.reshape(items, count, -1), stride,
        xp.asarray(_TAPS), taps, steps, filtered.reshape(items, count, -1),
    )  # fmt: skip
    return filtered


def normal_equations(decoded: Array, original: Array, steps: Array, rows: range) -> Array:
    """For the taps that best turn some rows of `decoded` into `original`.

    Gives (items, filtered planes, TAPS + 1, TAPS + 1); the last column is the right-hand side.
    """
    xp = namespace_of(decoded)
    items, count, _, stride = decoded.shape
    filtered = min(count, FILTERED_PLANES)
    width = stride - stride % TILE - 2 * REACH
    terms = xp.empty((items, filtered, TAPS + 1, len(rows), width), np.float32)
    _list_terms(
        items * filtered * len(rows), decoded.reshape(items, count, -1), stride, xp.asarray(_TAPS),
        steps, rows.start, rows.step, terms,
    )  # fmt: skip
    where = np.s_[:, :filtered, rows.start : rows.stop : rows.step, REACH : REACH + width]
    terms[:, :, TAPS] = original[where] - decoded[where]
    terms = terms.reshape(items, filtered, TAPS + 1, -1)
    return (terms @ terms.swapaxes(-1, -2)).astype(np.float64)


@routine
def _term(plane: Array, at: int, away: int, clip: Float) -> Float:
    ahead, behind = plane[at + away] - plane[at], plane[at - away] - plane[at]
    return min(max(ahead, -clip), clip) + min(max(behind, -clip), clip)


@lanes(grain=128)
def _filter_row(
    lane: int, planes: Array, stride: int, shapes: Array, taps: Array, steps: Array, out: Array
) -> None:
    rows = planes.shape[2] // stride
    item, plane, y = lane // rows // planes.shape[1], lane // rows % planes.shape[1], lane % rows
    row, first = out[item, plane], y * stride + REACH
    copy(row, y * stride, planes[item, plane], y * stride, stride - stride % TILE)
    if plane >= taps.shape[1] or y < REACH or y >= rows - REACH:
        return
    for tap in range(shapes.shape[0]):
        source = planes[item, 0 if shapes[tap, 3] else plane]
        away = int(shapes[tap, 0]) * stride + int(shapes[tap, 1])
        weight, clip = taps[item, plane, tap], shapes[tap, 2] * steps[item, 0]
        if weight != 0:
            for at in range(first, first + stride - stride % TILE - 2 * REACH):
                row[at] = fma(weight, _term(source, at, away, clip), row[at])


@lanes(grain=128)
def _list_terms(
    lane: int,
    planes: Array,
    stride: int,
    shapes: Array,
    steps: Array,
    top: int,
    every: int,
    terms: Array,
) -> None:
    rows = terms.shape[3]
    item, plane = lane // rows // terms.shape[1], lane // rows % terms.shape[1]
    first = (top + lane % rows * every) * stride + REACH
    for tap in range(shapes.shape[0]):
        source = planes[item, 0 if shapes[tap, 3] else plane]
        away = int(shapes[tap, 0]) * stride + int(shapes[tap, 1])
        clip = shapes[tap, 2] * steps[item, 0]
        row = terms[item, plane, tap, lane % rows]
        for x in range(row.shape[0]):
            row[x] = _term(source, first + x, away, clip)

"""Turning components into levels, and knowing the error and the size before anything is rebuilt."""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.lanes.primitives import Float, rough_log2
from eigenpress.kernels.patch.analysis import Analysed, dropped_share
from eigenpress.kernels.patch.geometry import CELL_AREA, CELLS, TILE_AREA, level_at, level_start
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.products import ERROR_SHARES
from eigenpress.kernels.patch.scan import scan_tables
from eigenpress.kernels.patch.trellis import SEARCH_FLOATS, search_trellis

# A level of 1 is dear among zeros and cheap among other levels, so the least component that
# earns one falls as its neighbours grow. These were tuned on the training photos.
_LONE_THRESHOLD = np.float32(0.4)
_THRESHOLD_FALL = np.float32(4)
_LEAST_THRESHOLD = np.float32(0.52)
_ROUNDING = np.float32(0.44)
_LOUDEST_NEIGHBOUR = np.float32(9.0)
_CORNER = np.float32(0.5)

# Fitted to the coded size of the training photos.
_BITS_A_LEVEL = np.float32(3.23)
_BITS_AN_OCTAVE = np.float32(0.84)
_BITS_A_RANK = np.float32(0.24)
_BITS_A_BUSY_PATCH = np.float32(11.9)

_MARGIN = 40


def quantise(
    band: Analysed, first_tile: int, matrices: Array, steps: Array, trellis: bool, levels: Levels
) -> Array:
    """Set the ranks of a band's tiles, and their values too if `levels` has room for values.

    Gives each item's squared error and rough bits. `steps` has each item's step for patch means,
    and for the other components.
    """
    xp = namespace_of(steps)
    items, tiles = band.splits.shape
    figures = xp.empty((items, 2, tiles), np.float32)
    scan = scan_tables(xp)
    _quantise_tile(
        items * tiles, band.components, band.splits, band.reaches, band.dropped, first_tile,
        matrices, steps, trellis, scan.places, scan.ranks, levels.ranks, levels.starts,
        levels.values, figures, Scratch(TILE_AREA + 2 * _MARGIN, np.float32),
        Scratch(TILE_AREA, np.float32), Scratch(SEARCH_FLOATS if trellis else 1, np.float32),
        Scratch(TILE_AREA, np.uint8),
    )  # fmt: skip
    return figures.sum(axis=2, dtype=np.float64)


@routine
@loose
def _neighbourhoods(
    patch: Array, at: int, floats: int, side: int, scale: Float, loud: Array, around: Array
) -> None:
    """The mean of the clipped squares around each component, in steps."""
    for place in range(floats):
        size = patch[at + place] * scale
        loud[_MARGIN + place] = min(size * size, _LOUDEST_NEIGHBOUR)
    for place in range(_MARGIN):
        loud[_MARGIN + floats + place] = 0
    for place in range(floats):
        middle = _MARGIN + place
        beside = loud[middle - 1] + loud[middle + 1] + loud[middle - side] + loud[middle + side]
        above = loud[middle - side - 1] + loud[middle - side + 1]
        below = loud[middle + side - 1] + loud[middle + side + 1]
        around[place] = (beside + (above + below) * _CORNER) * np.float32(1 / 6)


@routine
@loose
def _round(
    patch: Array,
    at: int,
    floats: int,
    scale: Float,
    ranks: Array,
    scan: int,
    reach: int,
    work: Array,
) -> None:
    """Replace each neighbourhood in `work` with its component's level."""
    for place in range(floats):
        size = abs(patch[at + place]) * scale
        lone = _LONE_THRESHOLD / (np.float32(1) + _THRESHOLD_FALL * work[place])
        earned = (size >= _LEAST_THRESHOLD + lone) & (ranks[scan + place] <= np.int32(reach))
        level = np.floor(size + _ROUNDING) if earned else np.float32(0)
        work[place] = level if patch[at + place] >= 0 else -level


@routine
@loose
def _tally(
    patch: Array,
    at: int,
    floats: int,
    step: Float,
    share: Float,
    work: Array,
    ranks: Array,
    matrices: Array,
    scan: int,
) -> tuple[int, Float, Float]:
    """A patch's rank, squared error and rough bits."""
    rank = np.int32(1)
    error, bits = np.float32(0), np.float32(0)
    for place in range(floats):
        level = work[place]
        miss = patch[at + place] - level * step
        error += (
            miss
            * miss
            * matrices[ERROR_SHARES + scan + place]
            * (np.float32(1) if level != 0 else share)
        )
        cost = _BITS_A_LEVEL + _BITS_AN_OCTAVE * rough_log2(abs(level))
        bits += cost if level != 0 else np.float32(0)
        needed = ranks[scan + place]
        rank = max(rank, needed if level != 0 else np.int32(0))
    return int(rank), error, bits + _BITS_A_RANK * np.float32(rank)


@lanes(grain=256)
def _quantise_tile(
    lane: int,
    all_components: Array,
    splits: Array,
    reaches: Array,
    dropped: Array,
    first_tile: int,
    matrices: Array,
    steps: Array,
    trellis: bool,
    places: Array,
    place_ranks: Array,
    ranks: Array,
    starts: Array,
    values: Array,
    figures: Array,
    loud: Array,
    work: Array,
    offers: Array,
    choices: Array,
) -> None:
    item, own = lane // splits.shape[1], lane % splits.shape[1]
    components, tile = all_components[item, own], first_tile + own
    mean_step, step = steps[item, 0], steps[item, 1]
    scale = np.float32(1) / mean_step
    error, bits = dropped[item, own], np.float32(0)
    to = int(starts[item, tile])

    cell = 0
    while cell < CELLS:
        level = level_at(int(splits[item, own]), cell)
        at, scan = cell * CELL_AREA, level_start(level)
        reach, floats = int(reaches[item, own, cell, 0]), int(reaches[item, own, cell, 1])
        mean = components[at]
        components[at] = 0
        _neighbourhoods(components, at, floats, 8 << level, scale, loud, work)
        if trellis:
            search_trellis(components, at, floats, step, places, scan, reach, work, offers, choices)
        else:
            _round(components, at, floats, scale, place_ranks, scan, reach, work)
        rank, patch_error, patch_bits = _tally(
            components,
            at,
            floats,
            step,
            dropped_share(level),
            work,
            place_ranks,
            matrices[item],
            scan,
        )
        components[at] = mean

        mean_level = np.rint(mean * scale)
        miss = mean - mean_level * mean_step
        error += patch_error + miss * miss * matrices[item, ERROR_SHARES]
        bits += patch_bits + (_BITS_A_BUSY_PATCH if rank > 1 else np.float32(0))
        ranks[item, tile, cell] = rank
        if values.shape[0] != 0:
            values[to] = np.int32(mean_level)
            for index in range(1, rank):
                place = int(places[scan + index])
                values[to + index] = np.int32(work[place] if place < floats else np.float32(0))
            to += rank
        cell += 1 << 2 * level
    figures[item, 0, own] = error
    figures[item, 1, own] = bits

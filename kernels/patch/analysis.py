"""Splitting each tile into the patches that will cost least, and expressing them in the basis."""

from dataclasses import dataclass

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.lanes.primitives import Float, load8, rough_log2, store8
from eigenpress.kernels.patch.geometry import (
    CELL_AREA,
    CELLS,
    TILE,
    TILE_AREA,
    Grid,
    level_at,
    level_start,
)
from eigenpress.kernels.patch.lapping import REACH, lap_quarters
from eigenpress.kernels.patch.products import change_basis
from eigenpress.kernels.patch.scan import scan_tables
from eigenpress.kernels.patch.tilt import tilt_tiles

# A component x steps large costs about log2(1 + COST_SCALE × x²) in bits and error together.
# These three were tuned on the training photos.
COST_SCALE = np.float32(8)
_PATCH_COST = np.float32(6.0)
_TOO_CHEAP_TILE = np.float32(150.0)
_TOO_CHEAP_QUARTER = np.float32(80.0)
_DROPPED_SHARE = np.float32(0.8)
_DROPPED_SHARE_A_LEVEL = np.float32(0.07)
_LEAST_THAT_MATTERS = np.float32(0.58)

SUITED_STEPS = (0.75, 1.6)
"""The steps that an analysis serves, as shares of the one that it was made for."""


@dataclass(frozen=True)
class Analysed:
    """Some rows of tiles. Each array is (items, tiles, ...)."""

    components: Array
    """TILE_AREA floats, patch by patch."""
    splits: Array
    tilts: Array
    reaches: Array
    """(CELLS, 2): for a patch, the rank and the count of leading floats that can earn levels."""
    dropped: Array
    """The squared error from all that lies past those floats."""


def analyse(
    planes: Array, top: int, grid: Grid, rows: range, matrices: Array, steps: Array
) -> Analysed:
    """From planes that are lapped between tiles, and begin at tile row `top`."""
    xp = namespace_of(planes)
    items, tiles = len(planes), len(rows) * grid.row_tiles
    found = Analysed(
        components=xp.empty((items, tiles, TILE_AREA), np.float32),
        splits=xp.empty((items, tiles), np.uint8),
        tilts=tilt_tiles(planes, top, grid, rows, steps),
        reaches=xp.zeros((items, tiles, CELLS, 2), np.int16),
        dropped=xp.empty((items, tiles), np.float32),
    )
    _analyse_tile(
        items * tiles, planes.reshape(items, grid.planes, -1), grid.stride, rows.start - top,
        grid.height - rows.start * TILE, grid.width, matrices, steps, scan_tables(xp).ranks,
        found.components, found.splits, found.reaches, found.dropped,
        *(Scratch(TILE_AREA, np.float32),) * 5,
    )  # fmt: skip
    return found


@routine
@loose
def _cost(components: Array, at: int, area: int, weight: Float, room: int) -> Float:
    """What a patch will cost. One with no room inside the image is flattened, as no one sees it."""
    if room <= -REACH:
        for index in range(at + 1, at + area):
            components[index] = 0
    mean = components[at]
    components[at] = 0
    total = _PATCH_COST
    for index in range(at, at + area):
        total += rough_log2(np.float32(1) + weight * components[index] * components[index])
    components[at] = mean
    return total


@routine
def _copy(out: Array, at: int, source: Array, source_at: int, length: int) -> None:
    for offset in range(0, length, 8):
        store8(out, at + offset, load8(source, source_at + offset))


@routine
def _split_tile(
    samples: Array,
    room: tuple[int, int],
    matrices: Array,
    weight: Float,
    half_done: Array,
    quarters: Array,
    eighths: Array,
) -> tuple[int, Float]:
    """The cheapest split below a whole tile, and its cost. Its components go to `quarters`."""
    lap_quarters(samples, 0, TILE, TILE, matrices)
    split, total = 1, np.float32(0)
    for quarter in range(4):
        top, left = (quarter >> 1) * 16, (quarter & 1) * 16
        at = quarter * 4 * CELL_AREA
        change_basis(quarters, at, 16, samples, top * TILE + left, TILE, matrices, 1, 16, half_done)
        cost = _cost(quarters, at, 4 * CELL_AREA, weight, min(room[0] - top, room[1] - left))
        if cost >= _TOO_CHEAP_QUARTER:
            lap_quarters(samples, top * TILE + left, TILE, 16, matrices)
            finer = np.float32(0)
            for cell in range(4):
                y, x, to = top + (cell >> 1) * 8, left + (cell & 1) * 8, cell * CELL_AREA
                change_basis(eighths, to, 8, samples, y * TILE + x, TILE, matrices, 0, 8, half_done)
                finer += _cost(eighths, to, CELL_AREA, weight, min(room[0] - y, room[1] - x))
            if finer < cost:
                _copy(quarters, at, eighths, 0, 4 * CELL_AREA)
                split |= 2 << quarter
                cost = finer
        total += cost
    return split, total


@routine
@loose
def _reach(
    components: Array, at: int, level: int, least: Float, ranks: Array
) -> tuple[int, int, Float]:
    area, scan = CELL_AREA << 2 * level, level_start(level)
    rank, last = np.int32(1), np.int32(0)
    for place in range(area):
        matters = abs(components[at + place]) > least
        needed = ranks[scan + place]
        rank = max(rank, needed if matters else np.int32(0))
        last = max(last, np.int32(place) if matters else np.int32(0))
    floats = (int(last) | (TILE - 1)) + 1
    rest = np.float32(0)
    for place in range(at + floats, at + area):
        rest += components[place] * components[place]
    return int(rank), floats, rest


@routine
def _keep(
    chosen: Array, split: int, least: Float, ranks: Array, components: Array, reaches: Array
) -> Float:
    dropped = np.float32(0)
    cell = 0
    while cell < CELLS:
        level, at = level_at(split, cell), cell * CELL_AREA
        rank, floats, rest = _reach(chosen, at, level, least, ranks)
        _copy(components, at, chosen, at, floats)
        reaches[cell, 0], reaches[cell, 1] = rank, floats
        dropped += rest * dropped_share(level)
        cell += 1 << 2 * level
    return dropped


@routine
def dropped_share(level: int) -> Float:
    """Unlapping cancels part of what neighbouring patches both drop, the more so in small ones."""
    return _DROPPED_SHARE + _DROPPED_SHARE_A_LEVEL * np.float32(level)


@lanes(grain=128)
def _analyse_tile(
    lane: int,
    planes: Array,
    stride: int,
    first_row: int,
    height: int,
    width: int,
    all_matrices: Array,
    steps: Array,
    ranks: Array,
    components: Array,
    splits: Array,
    reaches: Array,
    dropped: Array,
    samples: Array,
    half_done: Array,
    whole: Array,
    quarters: Array,
    eighths: Array,
) -> None:
    item, tile = lane // splits.shape[1], lane % splits.shape[1]
    place, plane = tile // planes.shape[1], planes[item, tile % planes.shape[1]]
    top, left = place // (stride // TILE) * TILE, place % (stride // TILE) * TILE
    matrices = all_matrices[item]
    weight = COST_SCALE / (steps[item] * steps[item])

    for y in range(TILE):
        _copy(samples, y * TILE, plane, (first_row * TILE + top + y) * stride + left, TILE)
    change_basis(whole, 0, TILE, samples, 0, TILE, matrices, 2, TILE, half_done)
    split, cost = 0, _cost(whole, 0, TILE_AREA, weight, 0)
    if cost >= _TOO_CHEAP_TILE:
        room = height - top, width - left
        finer, finer_cost = _split_tile(
            samples, room, matrices, weight, half_done, quarters, eighths
        )
        if finer_cost < cost:
            split = finer
            _copy(whole, 0, quarters, 0, TILE_AREA)
    splits[item, tile] = np.uint8(split)
    least = _LEAST_THAT_MATTERS * steps[item]
    dropped[item, tile] = _keep(
        whole, split, least, ranks, components[item, tile], reaches[item, tile]
    )

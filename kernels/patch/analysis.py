"""Splitting each tile into the patches that will cost least, and expressing them in the basis."""

from dataclasses import dataclass

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.primitives import Float, rough_log2, widest_zero, zero8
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
from eigenpress.kernels.patch.products import ERROR_SHARES, change_basis, copy
from eigenpress.kernels.patch.scan import scan_tables
from eigenpress.kernels.patch.tilt import tilt_tiles

# All tuned on the training photos. A component x steps large costs about log2(1 + _COST_SCALE × x²)
# in bits and error together. Splits are not tried where they can gain little.
_COST_SCALE = np.float32(14)
_PATCH_COST = np.float32(6)
_TOO_CHEAP_TILE = np.float32(160)
_TOO_CHEAP_QUARTER = np.float32(90)
_HOPELESS = np.float32(1.03)
_DROPPED_SHARE = np.float32(0.886)
_DROPPED_SHARE_A_LEVEL = np.float32(0.054)
_LEAST_THAT_MATTERS = np.float32(0.58)

SUITED_STEPS = (0.72, 1.8)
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
        components=aligned(xp, (items, tiles, TILE_AREA), np.float32),
        splits=xp.empty((items, tiles), np.uint8),
        tilts=tilt_tiles(planes, top, grid, rows, steps),
        reaches=xp.zeros((items, tiles, CELLS, 2), np.int16),
        dropped=xp.empty((items, tiles), np.float32),
    )
    _analyse_tile(
        items * tiles, planes.reshape(items, grid.planes, -1), grid.stride, rows.start - top,
        grid.height - rows.start * TILE, grid.width, matrices, steps, scan_tables(xp).ranks,
        found.components, found.splits, found.reaches, found.dropped,
        *(Scratch(TILE_AREA, np.float32),) * 5, Scratch(4, np.float32),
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
def _split_tile(
    samples: Array,
    room: tuple[int, int],
    matrices: Array,
    weight: Float,
    to_beat: Float,
    half_done: Array,
    quarters: Array,
    eighths: Array,
    costs: Array,
) -> int:
    """The cheapest split, or 0 if it costs more than `to_beat`. Its components go to `quarters`."""
    lap_quarters(samples, 0, TILE, TILE, matrices)
    total = np.float32(0)
    for quarter in range(4):
        top, left, at = (quarter >> 1) * 16, (quarter & 1) * 16, quarter * 4 * CELL_AREA
        change_basis(
            quarters,
            at,
            16,
            samples,
            top * TILE + left,
            TILE,
            matrices,
            1,
            16,
            half_done,
            widest_zero(),
        )
        costs[quarter] = _cost(
            quarters, at, 4 * CELL_AREA, weight, min(room[0] - top, room[1] - left)
        )
        total += costs[quarter]
    if total > _HOPELESS * to_beat:
        return 0

    split = 1
    for quarter in range(4):
        if costs[quarter] >= _TOO_CHEAP_QUARTER:
            top, left = (quarter >> 1) * 16, (quarter & 1) * 16
            lap_quarters(samples, top * TILE + left, TILE, 16, matrices)
            finer = np.float32(0)
            for cell in range(4):
                y, x, to = top + (cell >> 1) * 8, left + (cell & 1) * 8, cell * CELL_AREA
                change_basis(
                    eighths, to, 8, samples, y * TILE + x, TILE, matrices, 0, 8, half_done, zero8()
                )
                finer += _cost(eighths, to, CELL_AREA, weight, min(room[0] - y, room[1] - x))
            if finer < costs[quarter]:
                copy(quarters, quarter * 4 * CELL_AREA, eighths, 0, 4 * CELL_AREA)
                split |= 2 << quarter
                total += finer - costs[quarter]
    return split if total < to_beat else 0


@routine
@loose
def _reach(
    components: Array, at: int, level: int, least: Float, ranks: Array, matrices: Array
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
    for place in range(floats, area):
        rest += (
            components[at + place] * components[at + place] * matrices[ERROR_SHARES + scan + place]
        )
    return int(rank), floats, rest


@routine
def _keep(
    chosen: Array,
    split: int,
    least: Float,
    ranks: Array,
    matrices: Array,
    components: Array,
    reaches: Array,
) -> Float:
    dropped = np.float32(0)
    cell = 0
    while cell < CELLS:
        level, at = level_at(split, cell), cell * CELL_AREA
        rank, floats, rest = _reach(chosen, at, level, least, ranks, matrices)
        copy(components, at, chosen, at, floats)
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
    costs: Array,
) -> None:
    item, tile = lane // splits.shape[1], lane % splits.shape[1]
    place, plane = tile // planes.shape[1], planes[item, tile % planes.shape[1]]
    top, left = place // (stride // TILE) * TILE, place % (stride // TILE) * TILE
    matrices = all_matrices[item]
    weight = _COST_SCALE / (steps[item] * steps[item])

    for y in range(TILE):
        copy(samples, y * TILE, plane, (first_row * TILE + top + y) * stride + left, TILE)
    change_basis(whole, 0, TILE, samples, 0, TILE, matrices, 2, TILE, half_done, widest_zero())
    split, cost = 0, _cost(whole, 0, TILE_AREA, weight, 0)
    if cost >= _TOO_CHEAP_TILE:
        room = height - top, width - left
        split = _split_tile(
            samples, room, matrices, weight, cost, half_done, quarters, eighths, costs
        )
        if split:
            copy(whole, 0, quarters, 0, TILE_AREA)
    splits[item, tile] = np.uint8(split)
    least = _LEAST_THAT_MATTERS * steps[item]
    dropped[item, tile] = _keep(
        whole, split, least, ranks, matrices, components[item, tile], reaches[item, tile]
    )

"""Rebuilding tiles from their levels."""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.primitives import widest_zero, zero8
from eigenpress.kernels.patch.geometry import (
    CELLS,
    TILE,
    TILE_AREA,
    Grid,
    cell_column,
    cell_row,
    level_at,
    level_start,
    tile_corner,
)
from eigenpress.kernels.patch.lapping import lap_quarters
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.products import change_basis
from eigenpress.kernels.patch.scan import scan_tables


def synthesise(levels: Levels, steps: Array, matrices: Array, grid: Grid, rows: range) -> Array:
    """Planes of (items, planes, rows, stride) for some tile rows, still lapped between tiles.

    `steps` has each item's step for patch means, and for the other components.
    """
    xp = namespace_of(steps)
    items, tiles = len(steps), len(rows) * grid.row_tiles
    planes = aligned(xp, (items, grid.planes, len(rows) * TILE, grid.stride), np.float32)
    _synthesise_tile(
        items * tiles, levels.splits, levels.ranks, levels.starts, levels.values, steps, matrices,
        scan_tables(xp).wide_places, rows.start * grid.row_tiles, tiles,
        planes.reshape(items, grid.planes, -1), grid.stride, *(Scratch(TILE_AREA, np.float32),) * 2,
    )  # fmt: skip
    return planes


@lanes(grain=256)
def _synthesise_tile(
    lane: int,
    splits: Array,
    ranks: Array,
    starts: Array,
    values: Array,
    steps: Array,
    all_matrices: Array,
    places: Array,
    first_tile: int,
    tiles: int,
    planes: Array,
    stride: int,
    patch: Array,
    half_done: Array,
) -> None:
    item = lane // tiles
    tile = lane - item * tiles
    place = tile // planes.shape[1]
    plane = planes[item, tile - place * planes.shape[1]]
    corner = tile_corner(place, stride)
    tile += first_tile
    matrices, step = all_matrices[item], steps[item, 1]
    split = int(splits[item, tile])
    at = int(starts[item, tile])

    cell = 0
    while cell < CELLS:
        level = level_at(split, cell)
        scan = level_start(level)
        rank = int(ranks[item, tile, cell])
        patch[0] = np.float32(values[at]) * steps[item, 0]
        for index in range(1, rank):
            patch[places[scan + index]] = np.float32(values[at + index]) * step
        last = int(places[scan + rank - 1])
        extent = min(last // TILE + last % TILE + 1, 8 << level)
        to = corner + 8 * (cell_row(cell) * stride + cell_column(cell))
        # With the level as a constant, each case compiles to loops of its own.
        if level == 0:
            change_basis(plane, to, stride, patch, 0, TILE, matrices, 0, extent, half_done, zero8())
        elif level == 1:
            change_basis(
                plane, to, stride, patch, 0, TILE, matrices, 1, extent, half_done, widest_zero()
            )
        else:
            change_basis(
                plane, to, stride, patch, 0, TILE, matrices, 2, extent, half_done, widest_zero()
            )
        for index in range(extent * TILE):
            patch[index] = 0
        at += rank
        cell += 1 << 2 * level

    for quarter in range(4):
        if split >> quarter & 2:
            to = corner + 16 * ((quarter >> 1) * stride + (quarter & 1))
            lap_quarters(plane, to, stride, 16, matrices)
    if split:
        lap_quarters(plane, corner, stride, TILE, matrices)

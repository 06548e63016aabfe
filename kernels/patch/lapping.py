"""Lapping: a filter on the 8 samples across each patch border, whose inverse hides the border.

Borders between tiles are filtered first, and then those inside, from large patches to small. So
a tile's split changes nothing outside it.
"""

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import lanes, routine
from eigenpress.kernels.lanes.primitives import widest_zero, width_of, zero8
from eigenpress.kernels.patch.geometry import TILE
from eigenpress.kernels.patch.products import LAP_LEFT, LAP_RIGHT, multiply_block

REACH = 4
"""How far the filter reaches on each side of a border."""


@routine
def _lap_level_border(plane: Array, at: int, stride: int, length: int, matrices: Array) -> None:
    zero = widest_zero()
    for block in range(at - REACH * stride, at - REACH * stride + length, width_of(zero)):
        multiply_block(
            plane, block, stride, matrices, LAP_LEFT, 8, plane, block, stride, 8, zero, 0
        )


@routine
def _lap_upright_border(plane: Array, at: int, stride: int, length: int, matrices: Array) -> None:
    for eighth in range(length >> 3):
        block = at - REACH + 8 * eighth * stride
        multiply_block(
            plane, block, stride, plane, block, stride, matrices, LAP_RIGHT, 8, 8, zero8(), 0
        )


@routine
def lap_quarters(plane: Array, at: int, stride: int, side: int, matrices: Array) -> None:
    """Filter the two borders that cut a square into four."""
    _lap_level_border(plane, at + (side >> 1) * stride, stride, side, matrices)
    _lap_upright_border(plane, at + (side >> 1), stride, side, matrices)


def lap_tiles(planes: Array, matrices: Array) -> None:
    """Filter every border between tiles of (items, planes, rows, stride), in place."""
    items, count, rows, stride = planes.shape
    for upright in (False, True):
        _lap_tile_row(
            items * count * rows // TILE, planes.reshape(items, -1), matrices, count, rows, stride,
            upright,
        )  # fmt: skip


@lanes(grain=64)
def _lap_tile_row(
    lane: int, planes: Array, matrices: Array, count: int, rows: int, stride: int, upright: bool
) -> None:
    item = lane * TILE // (count * rows)
    row = lane * TILE - item * count * rows
    width = stride - stride % TILE
    if upright:
        for column in range(TILE, width, TILE):
            _lap_upright_border(planes[item], row * stride + column, stride, TILE, matrices[item])
    elif row % rows != 0:
        _lap_level_border(planes[item], row * stride, stride, width, matrices[item])

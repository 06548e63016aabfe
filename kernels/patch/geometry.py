"""Tiles, and the patches that they split into.

A tile is 32×32 samples of one plane: 16 cells of 8×8, numbered in Z order. Its split is a mask:
bit 0 makes four patches of 16×16, and bits 1 to 4 make each of those into four of 8×8. A patch
is known by its first cell, and its level: its side is `8 << level`.
"""

from dataclasses import dataclass

from eigenpress.kernels.lanes import routine

TILE = 32
TILE_AREA = TILE * TILE
CELLS = 16
CELL_AREA = 64
LEVELS = 3
ALL_LEVELS_AREA = 64 + 256 + 1024
"""The length of a table with an entry for each component of each level."""


@dataclass(frozen=True)
class Grid:
    """The tiles of one image, in coding order: by row, then column, then plane."""

    height: int
    width: int
    planes: int

    @property
    def down(self) -> int:
        return -(-self.height // TILE)

    @property
    def across(self) -> int:
        return -(-self.width // TILE)

    @property
    def row_tiles(self) -> int:
        return self.across * self.planes

    @property
    def tiles(self) -> int:
        return self.down * self.row_tiles

    @property
    def stride(self) -> int:
        """Of a plane's rows. The extra keeps a tile's rows out of one cache set."""
        return self.across * TILE + 16


@routine
def level_at(split: int, cell: int) -> int:
    """The level of the patch that holds a cell."""
    return 2 - (split & 1) - ((split >> (1 + (cell >> 2))) & 1)


@routine
def level_start(level: int) -> int:
    """Where a level begins in a table of `ALL_LEVELS_AREA` entries."""
    return 64 * level + 192 * (level >> 1)


@routine
def cell_row(cell: int) -> int:
    return (cell >> 2 & 2) | (cell >> 1 & 1)


@routine
def cell_column(cell: int) -> int:
    return (cell >> 1 & 2) | (cell & 1)


@routine
def tile_corner(place: int, stride: int) -> int:
    """Where a plane's tile begins, for tiles counted along the rows."""
    return (place // (stride // TILE) * stride + place % (stride // TILE)) * TILE

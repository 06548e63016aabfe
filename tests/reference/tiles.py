"""An image's streams, read into tiles: each one's split, tilt and patches."""

from dataclasses import dataclass

import numpy as np

from tests.reference.patches import PatchReader, model_table
from tests.reference.streams import open_stream
from tests.reference.tables import FAMILY

Z_ORDER = ((0, 0), (0, 1), (1, 0), (1, 1))


@dataclass
class Tile:
    split: int
    tilt: int
    patches: list  # each one's row and column of cells in the tile, level, and square of levels


def split_quarters(split):
    """The row and column of each 16×16 square that is split."""
    return [place for bit, place in enumerate(Z_ORDER, 1) if split >> bit & 1]


def read_tiles(image):
    """Every tile, by plane, row and column."""
    tables = FAMILY + model_table(image, "frequencies").tolist()
    defaults = range(len(FAMILY), len(tables))
    tiles, top = {}, 0
    for data, lane_rows in image.streams:
        lanes = open_stream(data, len(lane_rows), tables, defaults, first_signed=337)
        for lane, rows in zip(lanes, lane_rows, strict=True):
            for (plane, row, column), tile in _read_lane(lane, rows, image).items():
                tiles[plane, top + row, column] = tile
            top += rows
    return tiles


def _read_lane(lane, rows, image):
    planes = len(image.axes)
    reader = PatchReader(lane, image)
    tiles = {}
    for row, column, plane in np.ndindex(rows, image.tile_columns, planes):
        beside = [tiles.get((plane, row - 1, column)), tiles.get((plane, row, column - 1))]
        before = tiles.get((plane - 1, row, column))
        split = _read_split(lane, beside, before)
        tilt = _read_tilt(lane, plane, beside, before) if planes >= 3 and plane in (1, 2) else 0
        patches = [
            (y, x, level, reader.read(plane, 4 * row + y, 4 * column + x, level))
            for y, x, level in _patches_of(split)
        ]
        tiles[plane, row, column] = Tile(split, tilt, patches)
    lane.check_end()
    return tiles


def _fineness(tile):
    return min(tile.split, 2) if tile else 1


def _read_split(lane, beside, before):
    context = 4 * sum(map(_fineness, beside)) + (1 + _fineness(before) if before else 0)
    return 1 | (lane.read(20 + context) & 15) << 1 if lane.read(context) else 0


def _read_tilt(lane, plane, beside, before):
    n = sum(tile.tilt for tile in beside if tile)
    k = 0 if plane == 1 else 1 if before.tilt == 0 else 2
    return min(lane.read(47 + 15 * k + ((n + (n > 0)) >> 1)) - 7, 7)


def _patches_of(split):
    if not split:
        yield 0, 0, 2
        return
    for y, x in Z_ORDER:
        if (y, x) in split_quarters(split):
            yield from ((2 * y + down, 2 * x + across, 0) for down, across in Z_ORDER)
        else:
            yield 2 * y, 2 * x, 1

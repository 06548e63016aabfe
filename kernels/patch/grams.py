"""The Gram matrices of an image's patches, whose eigenvectors are its own basis."""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, loose, routine
from eigenpress.kernels.lanes.primitives import Float
from eigenpress.kernels.patch.analysis import Analysed
from eigenpress.kernels.patch.geometry import CELL_AREA, CELLS, LEVELS, TILE, level_at

# A line with less energy than this, in squared steps, is coded as zeros in any basis.
_QUIET = np.float32(2.0)


def patch_grams(band: Analysed, steps: Array, parts: int) -> Array:
    """(items, LEVELS, 2, TILE + 1, TILE): down and across, each over a row that holds its count."""
    sums = namespace_of(steps).zeros((len(steps), parts, LEVELS, 2, TILE + 1, TILE), np.float32)
    _add_part(
        len(steps) * parts, band.components, band.splits, band.reaches, steps, sums,
        Scratch(TILE, np.float32),
    )  # fmt: skip
    return sums.sum(1)


@routine
@loose
def _add_line(
    components: Array,
    at: int,
    stride: int,
    end: int,
    side: int,
    scale: Float,
    gram: Array,
    line: Array,
) -> None:
    energy = np.float32(0)
    for index in range(1, side):
        place = at + index * stride
        line[index] = components[place] * scale if place < end else np.float32(0)
        energy += line[index] * line[index]
    if energy > _QUIET:
        # Each line has the same say, since bits grow only with the logarithm of its energy.
        gram[TILE, 0] += 1
        for row in range(1, side):
            weight = line[row] / energy
            for column in range(side):
                gram[row, column] += weight * line[column]


@lanes(grain=4)
def _add_part(
    lane: int,
    components: Array,
    splits: Array,
    reaches: Array,
    steps: Array,
    sums: Array,
    line: Array,
) -> None:
    item, part = lane // sums.shape[1], lane % sums.shape[1]
    tiles = splits.shape[1] // sums.shape[1]
    scale = np.float32(1) / steps[item]
    for tile in range(part * tiles, (part + 1) * tiles):
        cell = 0
        while cell < CELLS:
            level = level_at(int(splits[item, tile]), cell)
            side, grams, at = 8 << level, sums[item, part, level], cell * CELL_AREA
            patch, end = components[item, tile], at + int(reaches[item, tile, cell, 1])
            for index in range(side):
                _add_line(patch, at + index, side, end, side, scale, grams[0], line)
                _add_line(patch, at + index * side, 1, end, side, scale, grams[1], line)
            cell += 1 << 2 * level

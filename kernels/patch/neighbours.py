"""What a patch leaves for those after it, and what it learns from those before.

`marks` has a record for each cell of this row of tiles and the last. `summaries` has, for each
of their patches, its magnitudes averaged down to 8×8.
"""

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.patch.geometry import CELL_AREA, CELLS, Grid

MARK = 4
_SUMMARY, _RANK, _RIGHT, _BOTTOM = range(MARK)
MEAN_GAINS = 4
BLUR_MARGIN = 8
NOWHERE = 0
"""The mark of no cell. It stays zero, as does the summary that it points to."""


def marks_size(grid: Grid) -> int:
    return MARK * (1 + 2 * CELLS * grid.row_tiles)


def summaries_size(grid: Grid) -> int:
    return CELL_AREA * (1 + 2 * CELLS * grid.row_tiles)


@routine
def mark_at(plane: int, y: int, x: int, cells_across: int) -> int:
    return MARK * (1 + (plane * 8 + (y & 7)) * cells_across + x)


@routine
def rank_at(marks: Array, mark: int) -> int:
    return int(marks[mark + _RANK])


@routine
def add_summaries(marks: Array, one: int, other: int, summaries: Array, total: Array) -> None:
    first, second = int(marks[one + _SUMMARY]), int(marks[other + _SUMMARY])
    for cell in range(CELL_AREA):
        total[BLUR_MARGIN + cell] += int(summaries[first + cell]) + int(summaries[second + cell])


@routine
def blur_and_clear(total: Array, shift: int, blurred: Array) -> None:
    """A magnitude says something of the frequencies next to it too."""
    for cell in range(CELL_AREA):
        at = BLUR_MARGIN + cell
        beside = int(total[at - 1]) + int(total[at + 1]) + int(total[at - 8]) + int(total[at + 8])
        blurred[cell] = (4 * int(total[at]) + beside) >> shift
    for cell in range(CELL_AREA):
        total[BLUR_MARGIN + cell] = 0


@routine
def _level(values: Array, at: int, rank: int, index: int) -> int:
    return int(values[at + index]) if index < rank else 0


@routine
def edge_offsets(
    values: Array, at: int, rank: int, gains: Array, first: int, second: int, third: int
) -> tuple[int, int, int]:
    """Along one axis, from three components: the near and far edges less the mean, and the tilt.

    They are in 256ths of the mean's step.
    """
    slope = _level(values, at, rank, first)
    odd = int(gains[0]) * slope + int(gains[2]) * _level(values, at, rank, third)
    even = int(gains[1]) * _level(values, at, rank, second)
    return even + odd, even - odd, int(gains[3]) * slope


@routine
def edge_means(marks: Array, left: int, above: int, level: int, row_step: int) -> tuple[int, int]:
    """The neighbours' values along a patch's left and top edges, in 256ths of its mean's step."""
    beside, over = 0, 0
    for cell in range(1 << level):
        beside += int(marks[left + cell * row_step + _RIGHT]) if left != NOWHERE else 0
        over += int(marks[above + cell * MARK + _BOTTOM]) if above != NOWHERE else 0
    return beside >> 2, over >> 2


@routine
def leave_marks(
    marks: Array,
    corner: int,
    row_step: int,
    level: int,
    summary: int,
    rank: int,
    right: int,
    bottom: int,
    tilts: tuple[int, int],
) -> None:
    """Edges are kept in 256ths of the mean's step of a 32×32 patch, which all levels share."""
    cells = 1 << level
    for y in range(cells):
        for x in range(cells):
            mark = corner + y * row_step + x * MARK
            marks[mark + _SUMMARY] = summary
            marks[mark + _RANK] = rank << (4 - 2 * level)
            marks[mark + _RIGHT] = (right + (tilts[1] * (cells - 1 - 2 * y) >> level)) << (
                2 - level
            )
            marks[mark + _BOTTOM] = (bottom + (tilts[0] * (cells - 1 - 2 * x) >> level)) << (
                2 - level
            )

"""Between levels and entropy-coded streams. A lane is a run of tile rows."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.rans import closed_cleanly, open_lane
from eigenpress.kernels.entropy.streams import Symbols, open_stream, write_streams
from eigenpress.kernels.lanes import Scratch, lanes
from eigenpress.kernels.patch.contexts import WINDOW_AREA
from eigenpress.kernels.patch.geometry import CELL_AREA, CELLS, LEVELS, TILE_AREA, Grid
from eigenpress.kernels.patch.levels import Levels
from eigenpress.kernels.patch.model import Model
from eigenpress.kernels.patch.neighbours import BLUR_MARGIN, marks_size, summaries_size
from eigenpress.kernels.patch.walk import walk_lane

# Beyond its levels, a tile has at most two symbols for its split, a tilt, and a rank a cell.
_SIDE_SYMBOLS = 3 + CELLS


@dataclass(frozen=True)
class Coding:
    """How the levels of an image are coded."""

    grid: Grid
    lane_rows: int
    model: Model
    predict_means: bool

    @property
    def lanes(self) -> int:
        return -(-self.grid.down // self.lane_rows)

    def walk_arguments(self, xp: ModuleType) -> tuple[object, ...]:
        grid = self.grid
        return (
            self.lane_rows, grid.down, grid.across, grid.planes, self.model.trellis,
            self.predict_means, *self.model.on(xp), Scratch(marks_size(grid), np.int64),
            Scratch(summaries_size(grid), np.int16), Scratch(CELL_AREA + 2 * BLUR_MARGIN, np.int32),
            *(Scratch(LEVELS * WINDOW_AREA, np.int32),) * 2, *(Scratch(CELL_AREA, np.int32),) * 2,
        )  # fmt: skip


def find_symbols(levels: Levels, coding: Coding) -> Symbols:
    xp = namespace_of(levels.values)
    count = len(levels.splits) * coding.lanes
    room = len(levels.values) + levels.splits.size * _SIDE_SYMBOLS
    values, contexts = xp.empty(room, np.int32), xp.empty(room, np.uint16)
    spans = xp.empty((count, 2), np.int64)
    _note_lane(
        count, values, contexts, spans, levels.splits, levels.tilts, levels.ranks, levels.starts, levels.values,
        *coding.walk_arguments(xp),
    )  # fmt: skip
    return Symbols(values, contexts, spans)


def write_levels(levels: Levels, coding: Coding) -> list[bytes]:
    lanes_of = [coding.lanes] * len(levels.splits)
    return write_streams(find_symbols(levels, coding), lanes_of, coding.model.codebook)


def read_levels(data: bytes | memoryview, coding: Coding, xp: ModuleType) -> Levels:
    """The levels of one image."""
    stream = open_stream(data, coding.lanes, coding.model.codebook, xp)
    tables = coding.model.codebook.on(xp)
    tiles = coding.grid.tiles
    # Each lane packs its values from the start of its own share, so most pages stay untouched.
    levels = Levels(
        xp.empty((1, tiles), np.uint8),
        xp.zeros((1, tiles), np.int8),
        xp.zeros((1, tiles, CELLS), np.int16),
        xp.arange(0, tiles * TILE_AREA, TILE_AREA, dtype=np.int64).reshape(1, tiles),
        xp.empty(tiles * TILE_AREA, np.int32),
    )
    _read_lane(
        coding.lanes, stream.words, stream.edges, stream.choices, tables.starts, tables.hints,
        stream.clean, levels.splits, levels.tilts, levels.ranks, levels.starts, levels.values,
        *coding.walk_arguments(xp),
    )  # fmt: skip
    stream.check()
    return levels


@lanes(grain=1)
def _note_lane(
    lane: int,
    symbols: Array,
    contexts: Array,
    spans: Array,
    splits: Array,
    tilts: Array,
    ranks: Array,
    starts: Array,
    values: Array,
    lane_rows: int,
    down: int,
    across: int,
    planes: int,
    trellis: bool,
    predict_means: bool,
    model: Array,
    gains: Array,
    marks: Array,
    summaries: Array,
    total: Array,
    magnitudes: Array,
    fading: Array,
    around: Array,
    earlier_plane: Array,
) -> None:
    each = (down + lane_rows - 1) // lane_rows
    item, top = lane // each, lane % each * lane_rows
    tile = top * across * planes
    first = int(starts[item, tile]) + (item * splits.shape[1] + tile) * _SIDE_SYMBOLS
    # The arrays that only a reader uses are stood in for by others of their kind.
    channel = (False, symbols, symbols, model[0], model[0], symbols, contexts)
    place = walk_lane(
        channel, (0, first), (top, min(top + lane_rows, down)), across, planes, trellis,
        predict_means, (splits[item], tilts[item], ranks[item], starts[item], values), model, gains, marks,
        summaries, total, (magnitudes, fading, around, earlier_plane),
    )  # fmt: skip
    spans[lane, 0], spans[lane, 1] = first, place[1]


@lanes(grain=1)
def _read_lane(
    lane: int,
    words: Array,
    edges: Array,
    choices: Array,
    table_starts: Array,
    hints: Array,
    clean: Array,
    splits: Array,
    tilts: Array,
    ranks: Array,
    starts: Array,
    values: Array,
    lane_rows: int,
    down: int,
    across: int,
    planes: int,
    trellis: bool,
    predict_means: bool,
    model: Array,
    gains: Array,
    marks: Array,
    summaries: Array,
    total: Array,
    magnitudes: Array,
    fading: Array,
    around: Array,
    earlier_plane: Array,
) -> None:
    top = lane * lane_rows
    channel = (True, words, choices, table_starts, hints, values, values)
    place = walk_lane(
        channel, open_lane(words, edges[lane]), (top, min(top + lane_rows, down)), across, planes,
        trellis, predict_means, (splits[0], tilts[0], ranks[0], starts[0], values), model, gains, marks,
        summaries, total, (magnitudes, fading, around, earlier_plane),
    )  # fmt: skip
    clean[lane] = closed_cleanly(place[0], place[1], edges[lane + 1])

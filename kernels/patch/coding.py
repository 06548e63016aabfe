"""Between levels and entropy-coded streams. A lane is a run of tile rows."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.entropy.fields import FieldReader, sized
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
# A stream's symbols are all in memory at once.
_LANES_A_STREAM = 32


@dataclass(frozen=True)
class Coding:
    """How the levels of an image are coded."""

    grid: Grid
    lane_rows: int
    model: Model
    predict_means: bool

    @property
    def streams(self) -> list[range]:
        """For each stream, the first tile row of each of its lanes."""
        tops = range(0, self.grid.down, self.lane_rows)
        return [tops[at : at + _LANES_A_STREAM] for at in range(0, len(tops), _LANES_A_STREAM)]

    def walk_arguments(self, xp: ModuleType) -> tuple[object, ...]:
        grid = self.grid
        return (
            self.lane_rows, grid.down, grid.across, grid.planes, self.model.trellis,
            self.predict_means, *self.model.on(xp), Scratch(marks_size(grid), np.int64),
            Scratch(summaries_size(grid), np.int16), Scratch(CELL_AREA + 2 * BLUR_MARGIN, np.int32),
            *(Scratch(LEVELS * WINDOW_AREA, np.int32),) * 2, *(Scratch(CELL_AREA, np.int32),) * 2,
        )  # fmt: skip


def find_symbols(levels: Levels, coding: Coding, tops: range) -> Symbols:
    """Of the lanes that begin at these tile rows, item by item."""
    xp = namespace_of(levels.values)
    items, row_tiles = len(levels.splits), coding.grid.row_tiles
    tiles = slice(tops.start * row_tiles, (tops[-1] + tops.step) * row_tiles)
    sizes = levels.ranks[:, tiles].sum(2, dtype=np.int64) + _SIDE_SYMBOLS
    ends = xp.cumsum(sizes).reshape(sizes.shape)
    spans = xp.empty((items, len(tops), 2), np.int64)
    spans[..., 0] = (ends - sizes)[:, :: tops.step * row_tiles]
    room = int(to_host(ends[-1, -1:])[0])
    values, contexts = xp.empty(room, np.int32), xp.empty(room, np.uint16)
    _note_lane(
        items * len(tops), values, contexts, spans, tops.start, levels.splits, levels.tilts,
        levels.ranks, levels.starts, levels.values, *coding.walk_arguments(xp),
    )  # fmt: skip
    return Symbols(values, contexts, spans.reshape(-1, 2))


def write_levels(levels: Levels, coding: Coding) -> list[bytes]:
    """For each item, its streams. All but the last follow their size."""
    items, codebook = len(levels.splits), coding.model.codebook
    streams = [
        write_streams(find_symbols(levels, coding, tops), [len(tops)] * items, codebook)
        for tops in coding.streams
    ]
    return [b"".join([*map(sized, own[:-1]), own[-1]]) for own in zip(*streams, strict=True)]


def read_levels(data: bytes | memoryview, coding: Coding, xp: ModuleType) -> Levels:
    """The levels of one image."""
    reader, codebook, all_tops = FieldReader(data), coding.model.codebook, coding.streams
    parts = [*(reader.sized() for _ in all_tops[1:]), reader.take(reader.remaining)]
    streams = [
        open_stream(p, len(tops), codebook, xp) for p, tops in zip(parts, all_tops, strict=True)
    ]
    tables = codebook.on(xp)
    tiles = coding.grid.tiles
    # Each lane packs its values from the start of its own share, so most pages stay untouched.
    levels = Levels(
        xp.empty((1, tiles), np.uint8),
        xp.zeros((1, tiles), np.int8),
        xp.zeros((1, tiles, CELLS), np.int16),
        xp.arange(0, tiles * TILE_AREA, TILE_AREA, dtype=np.int64).reshape(1, tiles),
        xp.empty(tiles * TILE_AREA, np.int32),
    )
    for stream, tops in zip(streams, all_tops, strict=True):
        _read_lane(
            len(tops), stream.words, stream.edges, stream.choices, tables.starts, tables.hints,
            stream.clean, tops.start, levels.splits, levels.tilts, levels.ranks, levels.starts,
            levels.values, *coding.walk_arguments(xp),
        )  # fmt: skip
        stream.check()
    return levels


@lanes(grain=1)
def _note_lane(
    lane: int,
    symbols: Array,
    contexts: Array,
    spans: Array,
    first_row: int,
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
    item, own = lane // spans.shape[1], lane % spans.shape[1]
    top = first_row + int(own) * lane_rows
    # The arrays that only a reader uses are stood in for by others of their kind.
    channel = (False, symbols, symbols, model[0], model[0], symbols, contexts)
    place = walk_lane(
        channel, (0, int(spans[item, own, 0])), (top, min(top + lane_rows, down)), across, planes,
        trellis, predict_means, (splits[item], tilts[item], ranks[item], starts[item], values),
        model, gains, marks, summaries, total, (magnitudes, fading, around, earlier_plane),
    )  # fmt: skip
    spans[item, own, 1] = place[1]


@lanes(grain=1)
def _read_lane(
    lane: int,
    words: Array,
    edges: Array,
    choices: Array,
    table_starts: Array,
    hints: Array,
    clean: Array,
    first_row: int,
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
    top = first_row + lane * lane_rows
    channel = (True, words, choices, table_starts, hints, values, values)
    place = walk_lane(
        channel, open_lane(words, edges[lane]), (top, min(top + lane_rows, down)), across, planes,
        trellis, predict_means, (splits[0], tilts[0], ranks[0], starts[0], values), model, gains,
        marks, summaries, total, (magnitudes, fading, around, earlier_plane),
    )  # fmt: skip
    clean[lane] = closed_cleanly(place[0], place[1], edges[lane + 1])

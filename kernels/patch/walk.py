"""The order of a lane's symbols. The encoder and the decoder take this same walk."""

from typing import Any, TypeAlias

import numpy as np

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.rans import read_symbol
from eigenpress.kernels.entropy.tokens import MAGNITUDE_LIMIT
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.patch.contexts import (
    FIRST_QUARTERS_CONTEXT,
    FIRST_SIGNED_CONTEXT,
    LEVEL_CONTEXTS,
    LOG_RANK,
    LOUDEST,
    SUMMARY_PLACE,
    WINDOW_PLACE,
    WINDOW_STRIDE,
    as_last,
    fineness,
    level_context,
    mean_context,
    rank_context,
    split_context,
    tilt_context,
)
from eigenpress.kernels.patch.geometry import (
    CELL_AREA,
    CELLS,
    cell_column,
    cell_row,
    level_at,
    level_start,
)
from eigenpress.kernels.patch.neighbours import (
    MARK,
    NOWHERE,
    add_summaries,
    blur_and_clear,
    edge_means,
    edge_offsets,
    leave_marks,
    mark_at,
    rank_at,
)
from eigenpress.kernels.patch.tilt import MOST_TILT, TILTED_PLANES
from eigenpress.kernels.patch.trellis import index_of, level_of, next_state

Place: TypeAlias = tuple[int, int]
"""When reading: the coder's state and next word. When writing: nothing, and the next symbol."""
Channel: TypeAlias = tuple[Any, ...]
"""Whether it reads; then the words, choices, starts and hints; then symbols' values, contexts."""


@routine
def _exchange(channel: Channel, place: Place, value: int, context: int) -> tuple[int, Place]:
    """Read the next symbol, or note `value` as the next."""
    if channel[0]:
        has_sign = int(context >= FIRST_SIGNED_CONTEXT)
        table = int(channel[2][context])
        read, state, word = read_symbol(
            place[0], place[1], channel[1], channel[3], channel[4], table, has_sign
        )
        return read, (state, word)
    channel[5][place[1]] = value
    channel[6][place[1]] = np.uint16(context)
    return value, (place[0], place[1] + 1)


@routine
def _walk_levels(
    channel: Channel,
    place: Place,
    values: Array,
    at: int,
    rank: int,
    level: int,
    trellis: bool,
    model: Array,
    summaries: Array,
    summary: int,
    windows: tuple[Array, Array, Array, Array],
) -> Place:
    magnitudes, fading, around, earlier_plane = windows
    scan = level_start(level)
    log_rank = int(model[scan + rank - 1, LOG_RANK])
    state = 0
    for index in range(1, rank):
        row = model[scan + index]
        window = int(row[WINDOW_PLACE])
        recent = int(fading[window - 1]) + int(fading[window - WINDOW_STRIDE])
        to_end = log_rank - int(row[LOG_RANK])
        context = level_context(row, magnitudes, recent, around, earlier_plane, to_end)
        context = as_last(context) if index == rank - 1 else context
        value = 0 if channel[0] else int(values[at + index])
        if trellis:
            context += (state & 1) * LEVEL_CONTEXTS
            value, place = _exchange(channel, place, index_of(value), context)
            value, state = level_of(value, state), next_state(state, value)
        else:
            value, place = _exchange(channel, place, value, context)
        if channel[0]:
            values[at + index] = value
        magnitude = min(abs(value), LOUDEST) << 4
        magnitudes[window] = magnitude
        fading[window] = (magnitude + 3 * recent) >> 3
        summaries[summary + int(row[SUMMARY_PLACE])] += magnitude >> 2 * level
    return place


@routine
def _walk_mean(
    channel: Channel,
    place: Place,
    values: Array,
    at: int,
    plane: int,
    from_left: int,
    from_above: int,
    doubt: int,
) -> Place:
    predicted = (from_left + from_above + 256) >> 9
    context = mean_context(plane, doubt + (abs(from_left - from_above) >> 7))
    miss, place = _exchange(channel, place, 0 if channel[0] else values[at] - predicted, context)
    if channel[0]:
        values[at] = min(max(predicted + miss, -MAGNITUDE_LIMIT), MAGNITUDE_LIMIT)
    return place


@routine
def _walk_split(
    channel: Channel, place: Place, splits: Array, tile: int, above: int, left: int, plane: int
) -> Place:
    """`above` and `left` are tiles, or negative where the lane has none."""
    over = fineness(int(splits[above])) if above >= 0 else 1
    beside = fineness(int(splits[left])) if left >= 0 else 1
    context = split_context(over, beside, fineness(int(splits[tile - 1])) if plane else -1)
    known = 0 if channel[0] else int(splits[tile])
    split, place = _exchange(channel, place, known & 1, context)
    if split:
        quarters, place = _exchange(channel, place, known >> 1, FIRST_QUARTERS_CONTEXT + context)
        split = 1 | (quarters & 15) << 1
    if channel[0]:
        splits[tile] = np.uint8(split)
    return place


@routine
def _walk_tilt(
    channel: Channel, place: Place, tilts: Array, tile: int, above: int, left: int, plane: int
) -> Place:
    over, beside = int(tilts[above]) if above >= 0 else 0, int(tilts[left]) if left >= 0 else 0
    context = tilt_context(over, beside, plane - 1 + int(tilts[tile - 1] != 0))
    tilt, place = _exchange(channel, place, int(tilts[tile]) + MOST_TILT, context)
    if channel[0]:
        tilts[tile] = np.int8(min(tilt - MOST_TILT, MOST_TILT))
    return place


@routine
def walk_lane(
    channel: Channel,
    place: Place,
    rows: tuple[int, int],
    across: int,
    planes: int,
    trellis: bool,
    predict_means: bool,
    levels: tuple[Array, ...],
    model: Array,
    gains: Array,
    marks: Array,
    summaries: Array,
    total: Array,
    windows: tuple[Array, Array, Array, Array],
) -> Place:
    """Exchange every symbol of some tile rows. Their values begin at their first tile's start."""
    splits, tilts, ranks, starts, values = levels
    row_tiles, row_step = across * planes, MARK * 4 * across
    at = int(starts[rows[0] * row_tiles])
    for tile in range(rows[0] * row_tiles, rows[1] * row_tiles):
        row = tile // row_tiles - rows[0]
        column, plane = tile % row_tiles // planes, tile % planes
        tile_above, tile_left = tile - row_tiles if row else -1, tile - planes if column else -1
        place = _walk_split(channel, place, splits, tile, tile_above, tile_left, plane)
        if plane > 0 and plane < TILTED_PLANES and planes >= TILTED_PLANES:
            place = _walk_tilt(channel, place, tilts, tile, tile_above, tile_left, plane)
        if channel[0]:
            starts[tile] = at
        at = int(starts[tile])
        cell = 0
        while cell < CELLS:
            level = level_at(int(splits[tile]), cell)
            last = (1 << level) - 1
            y, x = 4 * row + cell_row(cell), 4 * column + cell_column(cell)
            corner = mark_at(plane, y, x, 4 * across)
            left = corner - MARK if x else NOWHERE
            above = mark_at(plane, y - 1, x, 4 * across) if y else NOWHERE
            # A missing side is stood in for by the other.
            left0, left1 = left, left + last * row_step if x else NOWHERE
            above0, above1 = above, above + last * MARK if y else NOWHERE
            if x == 0:
                left0, left1 = above0, above1
            if y == 0:
                above0, above1 = left0, left1
            before0 = corner - 8 * row_step if plane else NOWHERE
            before1 = before0 + last * (row_step + MARK) if plane else NOWHERE

            around = rank_at(marks, left0) + rank_at(marks, left1)
            around += rank_at(marks, above0) + rank_at(marks, above1)
            earlier = rank_at(marks, before0) + rank_at(marks, before1) if plane else -1
            known = 0 if channel[0] else int(ranks[tile, cell]) - 1
            rank, place = _exchange(channel, place, known, rank_context(level, around, earlier))
            rank = min(rank + 1, CELL_AREA << 2 * level)
            if channel[0]:
                ranks[tile, cell] = rank

            summary, doubt = 0, 0
            if rank > 1:
                summary = CELL_AREA * (corner // MARK)
                add_summaries(marks, left0, left1, summaries, total)
                add_summaries(marks, above0, above1, summaries, total)
                blur_and_clear(total, 3, windows[2])
                add_summaries(marks, before0, before1, summaries, total)
                blur_and_clear(total, 3, windows[3])
                for index in range(summary, summary + CELL_AREA):
                    summaries[index] = 0
                place = _walk_levels(
                    channel, place, values, at, rank, level, trellis, model[min(plane, 1)],
                    summaries, summary, windows,
                )  # fmt: skip
                for index in range(at + 1, at + min(rank, 10)):
                    doubt += abs(int(values[index]))

            to_left, to_right, tilt_x = edge_offsets(values, at, rank, gains[level], 1, 3, 6)
            to_top, to_bottom, tilt_y = edge_offsets(values, at, rank, gains[level], 2, 5, 9)
            from_left, from_above = edge_means(marks, left, above, level, row_step)
            from_left, from_above = from_left - to_left, from_above - to_top
            if x == 0:
                from_left = from_above
            if y == 0:
                from_above = from_left
            if not predict_means:
                doubt += (abs(from_left) + abs(from_above)) >> 8
                from_left, from_above = 0, 0
            place = _walk_mean(channel, place, values, at, plane, from_left, from_above, doubt)
            mean = int(values[at]) << 8
            leave_marks(
                marks, corner, row_step, level, summary, rank - 1, mean + to_right,
                mean + to_bottom, (tilt_x, tilt_y),
            )  # fmt: skip
            at += rank
            cell += 1 << 2 * level
    return place

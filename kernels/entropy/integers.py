"""Coding grids of signed integers whose size varies from place to place and layer to layer."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.codebook import (
    FAMILY_SCALE_OF_ONE,
    FAMILY_SCALES,
    FAMILY_SCALES_AN_OCTAVE,
    Codebook,
    family,
)
from eigenpress.kernels.entropy.rans import closed_cleanly, open_lane, read_symbol
from eigenpress.kernels.entropy.streams import Symbols, open_stream, write_streams
from eigenpress.kernels.entropy.tokens import log_bin
from eigenpress.kernels.lanes import Scratch, lanes, routine

_LANE_VALUES = 2**18
_FRACTION_BITS = 8
_SCALES = 72
_TRENDS = 5


def pack_rows(grids: Sequence[Array]) -> list[bytes]:
    """A stream for each int32 array of (rows, columns) or (rows, columns, layers).

    The arrays are on one device, and their magnitudes are below `MAGNITUDE_LIMIT`.
    """
    filled = [grid for grid in grids if grid.size]
    if not filled:
        return [b""] * len(grids)
    xp = namespace_of(filled[0])
    values = xp.concatenate([grid.ravel() for grid in filled]).astype(np.int32, copy=False)
    plans = [_plan(*grid.shape) for grid in filled]
    for plan, offset in zip(plans, np.cumsum([0, *(grid.size for grid in filled)]), strict=False):
        plan[:, :2] += offset
    plan = np.concatenate(plans)
    contexts = xp.empty(len(values), np.uint16)
    placed = xp.asarray(plan)
    _find_contexts(len(plan), values, placed, contexts, Scratch(int(plan[:, 3].max()), np.int64))
    symbols = Symbols(values, contexts, xp.ascontiguousarray(placed[:, :2]))
    streams = iter(write_streams(symbols, [len(plan) for plan in plans], _codebook()))
    return [next(streams) if grid.size else b"" for grid in grids]


def unpack_rows(data: bytes | memoryview, rows: int, columns: int, xp: ModuleType) -> Array:
    return unpack_layers(data, (rows, columns, 1), xp).reshape(rows, columns)


def unpack_layers(data: bytes | memoryview, shape: tuple[int, int, int], xp: ModuleType) -> Array:
    """The int32 grid of (rows, columns, layers) that `pack_rows` packed."""
    if 0 in shape:
        return xp.zeros(shape, np.int32)
    plan = _plan(*shape)
    stream = open_stream(data, len(plan), _codebook(), xp)
    tables = _codebook().on(xp)
    values = xp.empty(shape, np.int32)
    _read_values(
        len(plan), stream.words, stream.edges, stream.choices, tables.starts, tables.hints,
        xp.asarray(plan), values.reshape(-1), stream.clean, Scratch(shape[2], np.int64),
    )  # fmt: skip
    stream.check()
    return values


def _plan(rows: int, columns: int, layers: int = 1) -> Array:
    """For each lane: its first value, the value after its last, its columns and its layers."""
    row = columns * layers
    step = -(-_LANE_VALUES // row)
    return np.array(
        [(top * row, min(top + step, rows) * row, columns, layers) for top in range(0, rows, step)],
        np.int64,
    )


@cache
def _codebook() -> Codebook:
    """Each context starts with the logistic table nearest to the magnitude that it expects."""
    scale, trend = np.divmod(np.arange(_SCALES * _TRENDS), _TRENDS)
    thirds = FAMILY_SCALES_AN_OCTAVE * (scale - 2 - 2 * _FRACTION_BITS) // 2 + trend - 1
    nearest = np.clip(thirds + FAMILY_SCALE_OF_ONE, 0, FAMILY_SCALES - 1)
    return Codebook(family(), (FAMILY_SCALES + nearest).astype(np.int16))


@routine
def _context(values: Array, at: int, first: int, row: int, layers: int, usual: int) -> int:
    """From the layer's usual magnitude, and how the nearest values stand against it."""
    near = 0
    for back in range(1, 3):
        near += abs(int(values[at - back * layers])) if at - back * layers >= first else 0
    if at - row - layers >= first and row > layers:
        for across in range(-1, 2):
            near += abs(int(values[at - row + across * layers]))
        near += abs(int(values[at - 1]))
    else:
        near *= 3
    scale = min(log_bin(usual, 1), _SCALES - 1)
    trend = log_bin(((near << _FRACTION_BITS) + 2 * usual) >> 3, 1) - scale
    return scale * _TRENDS + min(max(trend + 2, 0), _TRENDS - 1)


@routine
def _updated(usual: int, value: int, seen: int) -> int:
    """A running mean of magnitudes that learns fast at first."""
    return usual + (((abs(value) << _FRACTION_BITS) - usual) >> min(log_bin(seen + 1, 0) - 1, 5))


@lanes(grain=1)
def _find_contexts(lane: int, values: Array, plan: Array, contexts: Array, usual: Array) -> None:
    first, layers = plan[lane, 0], plan[lane, 3]
    for layer in range(layers):
        usual[layer] = 16 << _FRACTION_BITS
    for place in range((plan[lane, 1] - first) // layers):
        for layer in range(layers):
            at = first + place * layers + layer
            context = _context(values, at, first, plan[lane, 2] * layers, layers, usual[layer])
            contexts[at] = np.uint16(context)
            usual[layer] = _updated(usual[layer], int(values[at]), place)


@lanes(grain=1)
def _read_values(
    lane: int,
    words: Array,
    edges: Array,
    choices: Array,
    starts: Array,
    hints: Array,
    plan: Array,
    values: Array,
    clean: Array,
    usual: Array,
) -> None:
    first, layers = plan[lane, 0], plan[lane, 3]
    state, word = open_lane(words, edges[lane])
    for layer in range(layers):
        usual[layer] = 16 << _FRACTION_BITS
    for place in range((plan[lane, 1] - first) // layers):
        for layer in range(layers):
            at = first + place * layers + layer
            context = _context(values, at, first, plan[lane, 2] * layers, layers, usual[layer])
            table = int(choices[context])
            value, state, word = read_symbol(state, word, words, starts, hints, table, 1)
            values[at] = value
            usual[layer] = _updated(usual[layer], value, place)
    clean[lane] = closed_cleanly(state, word, edges[lane + 1])

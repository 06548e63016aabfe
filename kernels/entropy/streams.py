"""A stream is one item's lanes, after the tables that it picked for its contexts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import ModuleType

import numpy as np

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.entropy.codebook import Codebook
from eigenpress.kernels.entropy.fields import FieldReader, damaged, varints
from eigenpress.kernels.entropy.rans import most_words, write_lane
from eigenpress.kernels.entropy.tokens import TOKENS, token_of
from eigenpress.kernels.lanes import Scratch, lanes, loose

# Naming another table takes three bytes, and few symbols seldom save that much.
_BITS_TO_NAME_A_TABLE = 24.0
_FEWEST_SYMBOLS_TO_CHOOSE = 48


@dataclass(frozen=True)
class Symbols:
    """Values and their contexts. Lane n holds those from `spans[n, 0]` up to `spans[n, 1]`."""

    values: Array
    contexts: Array
    spans: Array


def write_streams(symbols: Symbols, lanes_of: Sequence[int], codebook: Codebook) -> list[bytes]:
    """One stream for each item, where item n owns the next `lanes_of[n]` lanes."""
    xp = namespace_of(symbols.values)
    tables = codebook.on(xp)
    values, contexts, spans = symbols.values, symbols.contexts, symbols.spans
    items, count, context_count = len(lanes_of), len(spans), len(codebook.defaults)
    first_lanes = np.cumsum([0, *lanes_of])
    owners = xp.asarray(np.repeat(np.arange(items), lanes_of))

    tallies = xp.zeros((count, context_count, TOKENS), np.int32)
    _tally(count, values, contexts, spans, tallies)
    choices = xp.empty((items, context_count), np.int16)
    _choose_tables(
        choices.size, tallies, xp.asarray(first_lanes), tables.costs, tables.defaults, choices,
        Scratch(TOKENS, np.int32), Scratch(len(codebook.frequencies), np.float32),
    )  # fmt: skip

    ends = xp.cumsum(most_words(spans[:, 1] - spans[:, 0]))
    words = xp.empty(most_words(len(values)) + 3 * count, np.uint32)
    sizes = xp.empty(count, np.int64)
    _write_lanes(
        count, values, contexts, spans, owners, choices, tables.starts, codebook.first_signed,
        words, ends, sizes,
    )  # fmt: skip
    lane_sizes = to_host(sizes)
    edges = np.concatenate(([0], np.cumsum(lane_sizes)))
    packed = xp.empty(int(edges[-1]), np.uint32)
    _close_gaps(count, words, ends, xp.asarray(edges), packed)

    data = to_host(packed).astype("<u4", copy=False)
    return [
        _table_changes(chosen, codebook)
        + varints(lane_sizes[first : stop - 1].tolist())
        + data[edges[first] : edges[stop]].tobytes()
        for chosen, (first, stop) in zip(to_host(choices), pairwise(first_lanes), strict=True)
    ]


def _table_changes(chosen: Array, codebook: Codebook) -> bytes:
    changed = np.flatnonzero(chosen != codebook.defaults).tolist()
    fields = [len(changed)]
    for before, context in pairwise([-1, *changed]):
        fields += context - before - 1, int(chosen[context])
    return varints(fields)


@dataclass(frozen=True)
class Stream:
    """A stream ready to decode. Lane n has the words from `edges[n]` up to `edges[n + 1]`."""

    words: Array
    edges: Array
    choices: Array
    clean: Array
    """Each lane sets its flag here if it `closed_cleanly`."""

    def check(self) -> None:
        if not to_host(self.clean).all():
            raise damaged("its coded values do not add up")


def open_stream(data: bytes | memoryview, count: int, codebook: Codebook, xp: ModuleType) -> Stream:
    """Check the framing of a stream of `count` lanes, and put it on the device."""
    reader = FieldReader(data)
    choices = codebook.defaults.copy()
    context = -1
    for _ in range(reader.varint(highest=len(choices))):
        context += 1 + reader.varint(highest=len(choices) - context - 2)
        choices[context] = reader.varint(highest=len(codebook.frequencies) - 1)
    edges = np.cumsum([0, *(reader.varint(2, len(data)) for _ in range(count - 1)), 2])
    if reader.remaining % 4 or reader.remaining // 4 < edges[-1]:
        raise damaged("its coded values are cut short")
    words = np.frombuffer(reader.take(reader.remaining), "<u4").astype(np.uint32)
    edges[-1] = len(words)
    return Stream(*map(xp.asarray, (words, edges, choices, np.zeros(count, np.uint8))))


@lanes(grain=2)
def _tally(lane: int, values: Array, contexts: Array, spans: Array, tallies: Array) -> None:
    for symbol in range(spans[lane, 0], spans[lane, 1]):
        tallies[lane, contexts[symbol], token_of(abs(int(values[symbol])))] += 1


@lanes(grain=4096)
@loose
def _choose_tables(
    lane: int,
    tallies: Array,
    first_lanes: Array,
    costs: Array,
    defaults: Array,
    choices: Array,
    tally: Array,
    bits: Array,
) -> None:
    item = lane // choices.shape[1]
    context = lane - item * choices.shape[1]
    best = int(defaults[context])
    for token in range(TOKENS):
        tally[token] = 0
    symbols = 0
    for owned in range(first_lanes[item], first_lanes[item + 1]):
        for token in range(TOKENS):
            tally[token] += tallies[owned, context, token]
            symbols += int(tallies[owned, context, token])
    if symbols >= _FEWEST_SYMBOLS_TO_CHOOSE:
        for table in range(bits.shape[0]):
            bits[table] = 0
        for token in range(TOKENS):
            times = np.float32(tally[token])
            if times > 0:
                for table in range(bits.shape[0]):
                    bits[table] += times * costs[token, table]
        # Whole numbers, since the least of them can be found eight at a time.
        share = np.float32(2**24 / symbols)
        fewest = np.int32(bits[best] * share)
        for table in range(bits.shape[0]):
            fewest = min(fewest, np.int32(bits[table] * share))
        if np.float32(fewest) < (bits[best] - np.float32(_BITS_TO_NAME_A_TABLE)) * share - 1:
            best = 0
            while best < bits.shape[0] - 1 and np.int32(bits[best] * share) != fewest:
                best += 1
    choices[item, context] = best


@lanes(grain=1)
def _write_lanes(
    lane: int,
    values: Array,
    contexts: Array,
    spans: Array,
    owners: Array,
    choices: Array,
    starts: Array,
    first_signed: int,
    words: Array,
    ends: Array,
    sizes: Array,
) -> None:
    sizes[lane] = ends[lane] - write_lane(
        values, contexts, spans[lane, 0], spans[lane, 1], choices[owners[lane]], starts,
        first_signed, words, ends[lane],
    )  # fmt: skip


@lanes(grain=256)
def _close_gaps(lane: int, words: Array, ends: Array, edges: Array, packed: Array) -> None:
    shift = ends[lane] - edges[lane + 1]
    for at in range(edges[lane], edges[lane + 1]):
        packed[at] = words[at + shift]

"""Colour indices as yes-or-no answers, arithmetic coded by what like surroundings gave before.

One loop both writes and reads, so that the two cannot drift apart. See docs/format-indexed.md.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.fields import damaged
from eigenpress.kernels.lanes import lanes, routine

_MARGIN = 3
_CONTEXTS = 6
_LOW, _HIGH, _CODE, _AT, _IS_READING = range(5)
_WORD = 2**32 - 1
_HASH, _MULTIPLIER = 2**31 - 1, 2_654_435_761
_FARTHEST = 2047

# The logistic function, from 1/256ths of a logit to 1/4096ths of a chance, and its inverse.
_KNOTS = np.rint(4096 / (1 + np.exp(np.arange(16, -17, -1) / 2))).astype(np.int32)
_SQUASH = np.repeat(_KNOTS[:-1], 128) + (np.outer(np.diff(_KNOTS), np.arange(128)).ravel() >> 7)
_STRETCH = np.searchsorted(_SQUASH, np.arange(4096)).clip(1, 4095) - 2048
# How far a slot moves towards an answer, in 32,768ths, by the number that it has seen.
_RATES = 65536 // (2 * np.arange(4096) + 3)


def encode(indices: NDArray[np.uint8], count: int) -> bytes | None:
    """The stream for a grid of indices below `count`, unless it is larger than the grid."""
    stream = np.zeros(indices.size + 8, np.uint8)
    coder = _run(np.pad(indices, _MARGIN), count, stream, is_reading=False)
    if coder[_AT] > indices.size:
        return None
    return stream[: coder[_AT]].tobytes() + int(coder[_LOW]).to_bytes(4, "big")


def decode(data: bytes, shape: tuple[int, int], count: int) -> NDArray[np.uint8]:
    grid = np.zeros((shape[0] + 2 * _MARGIN, shape[1] + 2 * _MARGIN), np.uint8)
    coder = _run(grid, count, np.frombuffer(data, np.uint8).copy(), is_reading=True)
    if coder[_AT] != len(data) or grid.max() >= count:
        raise damaged("a stream of colour indices is invalid")
    return grid[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def _run(grid: NDArray[Any], count: int, stream: NDArray[Any], is_reading: bool) -> NDArray[Any]:
    code = int.from_bytes(stream[:4].tobytes(), "big")
    coder = np.array([0, _WORD, code, 4 * is_reading, is_reading], np.int64)
    slots = np.zeros(1 << min(grid.size.bit_length() + 1, 21), np.int32)
    calm_chances = np.full(512, 2**21, np.int32)
    weights = np.full((3 * (_CONTEXTS + 1), _CONTEXTS), 2**14, np.int32)
    notes = np.zeros((3, _CONTEXTS), np.int64)
    tables = np.stack([_SQUASH, _STRETCH, _RATES]).astype(np.int16)
    bits = (count - 1).bit_length()
    _code_grid(1, grid, bits, coder, stream, calm_chances, slots, weights, notes, tables)
    return coder


@lanes(grain=1)
def _code_grid(
    lane: int,
    grid: Array,
    bits: int,
    coder: Array,
    stream: Array,
    calm_chances: Array,
    slots: Array,
    weights: Array,
    notes: Array,
    tables: Array,
) -> None:
    for y in range(_MARGIN, grid.shape[0] - _MARGIN):
        if coder[_AT] > stream.shape[0]:
            return
        # A byte for each neighbour, the rightmost lowest: in this row, and 1, 2 and 3 rows up.
        here = 0
        one = int(grid[y - 1, 3]) << 16 | int(grid[y - 1, 4]) << 8 | int(grid[y - 1, 5])
        two = int(grid[y - 2, 3]) << 8 | int(grid[y - 2, 4])
        three = int(grid[y - 3, 3])
        for x in range(_MARGIN, grid.shape[1] - _MARGIN):
            one = (one & 0xFFFFFFFFFFFF) << 8 | int(grid[y - 1, x + 3])
            two = (two & 0xFFFFFFFF) << 8 | int(grid[y - 2, x + 2])
            three = (three & 0xFFFF) << 8 | int(grid[y - 3, x + 1])
            index, left, up = int(grid[y, x]), here & 255, one >> 24 & 255
            is_left = -1
            same = left * 0x0101010101
            if here & 0xFFFF == same & 0xFFFF and one >> 8 & 0xFFFFFFFFFF == same and two == same:
                at = 2 * left + int(three == same >> 16)
                chance = int(calm_chances[at])
                is_left = _code_bit(coder, stream, int(index == left), max(chance >> 6, 1))
                calm_chances[at] = chance + ((is_left * (2**22 - 1) - chance) >> 7)
            if is_left != 1:
                notes[0, 0] = up
                notes[0, 1] = left << 8 | up
                notes[0, 2] = _hashed(0, left << 24 | one >> 16 & 0xFFFFFF)
                notes[0, 3] = _hashed(_hashed(notes[0, 2], here & 0xFFFF), two >> 8 & 0xFFFF)
                notes[0, 4] = _hashed(_hashed(notes[0, 3], one >> 8 & 0xFFFFFFFFFF), two)
                notes[0, 5] = _hashed(_hashed(_hashed(notes[0, 4], here), one), three)
            if is_left < 0:
                is_left = _ask(0, int(index == left), coder, stream, slots, weights, notes, tables)
            found = left
            if is_left == 0 and bits == 1:
                found = 1 - left
            elif is_left == 0:
                found = up
                if up == left or not _ask(
                    1, int(index == up), coder, stream, slots, weights, notes, tables
                ):
                    found = 1
                    for bit in range(bits - 1, -1, -1):
                        answer = index >> bit & 1
                        found += found + _ask(
                            found + 1, answer, coder, stream, slots, weights, notes, tables
                        )
                    found -= 1 << bits
            grid[y, x] = found
            here = (here & 0xFFFFFF) << 8 | found


@routine
def _hashed(seed: int, value: int) -> int:
    return ((seed ^ value ^ value >> 27) & _HASH) * _MULTIPLIER >> 24 & _HASH


@routine
def _ask(
    question: int,
    answer: int,
    coder: Array,
    stream: Array,
    slots: Array,
    weights: Array,
    notes: Array,
    tables: Array,
) -> int:
    """Code one answer at the mixed chance of all contexts, and learn from it.

    `notes` has each context's hash, slot and logit. A slot holds a chance, a check and a count.
    """
    seen = 0
    for n in range(_CONTEXTS):
        key = ((int(notes[0, n]) + 40_503 * (8 * question + n + 1)) & _HASH) * _MULTIPLIER
        at, check = (key >> 16) & (slots.shape[0] - 1), (key >> 40) & 255
        if int(slots[at]) & 127 == 0 or int(slots[at]) >> 7 & 255 != check:
            slots[at] = 2**30 | check << 7
        seen += int(int(slots[at]) & 127 > 0)
        notes[1, n] = at
        notes[2, n] = tables[1, int(slots[at]) >> 19]
    row, total = min(question, 2) * (_CONTEXTS + 1) + seen, 0
    for n in range(_CONTEXTS):
        total += int(weights[row, n]) * int(notes[2, n])
    chance = int(tables[0, max(min(total >> 16, _FARTHEST), -_FARTHEST) + 2048])
    answer = _code_bit(coder, stream, answer, chance << 4)
    for n in range(_CONTEXTS):
        weight = int(weights[row, n]) + ((int(notes[2, n]) * (answer * 4096 - chance) + 1024) >> 11)
        weights[row, n] = max(min(weight, 2**20), -(2**20))
        slot = int(slots[notes[1, n]])
        own, count = slot >> 15, slot & 127
        own += (answer * 65535 - own) * int(tables[2, count]) >> 15
        slots[notes[1, n]] = own << 15 | (slot & 0x7F80) | min(count + 1, 127)
    return answer


@routine
def _code_bit(coder: Array, stream: Array, bit: int, chance: int) -> int:
    """Write `bit`, or read one in its place. `chance`, of a 1, is in 65,536ths."""
    low, high, code = int(coder[_LOW]), int(coder[_HIGH]), int(coder[_CODE])
    middle = low + ((high - low) * chance >> 16)
    if coder[_IS_READING]:
        bit = int(code <= middle)
    if bit:
        high = middle
    else:
        low = middle + 1
    while (low ^ high) >> 24 == 0:
        at, following = int(coder[_AT]), 0
        if at < stream.shape[0] and coder[_IS_READING]:
            following = int(stream[at])
        elif at < stream.shape[0]:
            stream[at] = high >> 24
        coder[_AT] = at + 1
        low, high, code = (
            low << 8 & _WORD,
            (high << 8 | 255) & _WORD,
            (code << 8 | following) & _WORD,
        )
    coder[_LOW], coder[_HIGH], coder[_CODE] = low, high, code
    return bit

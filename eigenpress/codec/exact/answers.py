"""Yes-or-no answers, arithmetic coded by what was answered in like cases before.

Each routine writes the answer that it is given, or reads one in its place, so that writing and
reading cannot drift apart. See docs/format-indexed.md.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.lanes.primitives import bit_length

CONTEXTS = 5
HASH, MULTIPLIER = 2**31 - 1, 2_654_435_761
LOW, _HIGH, _CODE, AT, _IS_READING = range(5)
_WORD = 2**32 - 1
_FARTHEST = 2047

# The logistic function, from 1/256ths of a logit to 1/4096ths of a chance, and its inverse.
_KNOTS = np.rint(4096 / (1 + np.exp(np.arange(16, -17, -1) / 2))).astype(np.int32)
_SQUASH = np.repeat(_KNOTS[:-1], 128) + (np.outer(np.diff(_KNOTS), np.arange(128)).ravel() >> 7)
_STRETCH = np.searchsorted(_SQUASH, np.arange(4096)).clip(1, 4095) - 2048
# How far a slot moves towards an answer, in 32,768ths, by the number that it has seen.
_RATES = 65536 // (2 * np.arange(4096) + 3)


def new_coder(stream: NDArray[np.uint8], is_reading: bool) -> NDArray[Any]:
    code = int.from_bytes(stream[:4].tobytes(), "big")
    return np.array([0, _WORD, code, 4 * is_reading, is_reading], np.int64)


def new_chances(count: int) -> NDArray[Any]:
    """For `ask_plainly`. Each holds a chance of 22 bits, over a count of 8."""
    return np.full(count, 2**21 << 8, np.int32)


def new_mixer(slot_bits: int) -> tuple[NDArray[Any], ...]:
    """For `ask_mixed`: slots, weights, notes and tables."""
    return (
        np.zeros(1 << slot_bits, np.int32),
        np.full((3 * (CONTEXTS + 1), CONTEXTS), 2**14, np.int32),
        np.zeros((3, CONTEXTS), np.int64),
        np.stack([_SQUASH, _STRETCH, _RATES]).astype(np.int16),
    )


@routine
def ask_plainly(case: int, answer: int, coder: Array, stream: Array, chances: Array) -> int:
    """Code one answer at the chance of a single case, and learn from it."""
    chance, count = int(chances[case]) >> 8, int(chances[case]) & 255
    answer = _code_bit(coder, stream, answer, max(chance >> 6, 1))
    chance += (answer * (2**22 - 1) - chance) >> bit_length(count + 1)
    chances[case] = chance << 8 | min(count + 1, 127)
    return answer


@routine
def ask_mixed(
    question: int, answer: int, coder: Array, stream: Array, mixer: tuple[Array, ...]
) -> int:
    """Code one answer at the mixed chance of all contexts, and learn from it.

    The caller puts the contexts in the first row of the notes. The other rows take each one's slot
    and logit. A slot holds a chance, a check and a count.
    """
    slots, weights, notes, tables = mixer
    seen = 0
    for n in range(CONTEXTS):
        key = ((int(notes[0, n]) + 40_503 * (8 * question + n + 1)) & HASH) * MULTIPLIER
        at, check = (key >> 16) & (slots.shape[0] - 1), (key >> 40) & 255
        if int(slots[at]) & 127 == 0 or int(slots[at]) >> 7 & 255 != check:
            slots[at] = 2**30 | check << 7
        seen += int(int(slots[at]) & 127 > 0)
        notes[1, n] = at
        notes[2, n] = tables[1, int(slots[at]) >> 19]
    row, total = min(question, 2) * (CONTEXTS + 1) + seen, 0
    for n in range(CONTEXTS):
        total += int(weights[row, n]) * int(notes[2, n])
    chance = int(tables[0, max(min(total >> 16, _FARTHEST), -_FARTHEST) + 2048])
    answer = _code_bit(coder, stream, answer, chance << 4)
    for n in range(CONTEXTS):
        weight = int(weights[row, n]) + ((int(notes[2, n]) * (answer * 4096 - chance) + 512) >> 10)
        weights[row, n] = max(min(weight, 2**20), -(2**20))
        slot = int(slots[notes[1, n]])
        own, count = slot >> 15, slot & 127
        own += (answer * 65535 - own) * int(tables[2, count]) >> 15
        slots[notes[1, n]] = own << 15 | (slot & 0x7F80) | min(count + 1, 127)
    return answer


@routine
def _code_bit(coder: Array, stream: Array, bit: int, chance: int) -> int:
    """Write `bit`, or read one in its place. `chance`, of a 1, is in 65,536ths."""
    low, high, code = int(coder[LOW]), int(coder[_HIGH]), int(coder[_CODE])
    middle = low + ((high - low) * chance >> 16)
    if coder[_IS_READING]:
        bit = int(code <= middle)
    if bit:
        high = middle
    else:
        low = middle + 1
    while (low ^ high) >> 24 == 0:
        at, following = int(coder[AT]), 0
        if at < stream.shape[0] and coder[_IS_READING]:
            following = int(stream[at])
        elif at < stream.shape[0]:
            stream[at] = high >> 24
        coder[AT] = at + 1
        low, high, code = (
            low << 8 & _WORD,
            (high << 8 | 255) & _WORD,
            (code << 8 | following) & _WORD,
        )
    coder[LOW], coder[_HIGH], coder[_CODE] = low, high, code
    return bit

"""The rANS coder of one lane: a 63-bit state that gives and takes 32-bit words."""

import numpy as np

from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.codebook import HINT_SHIFT, PRECISION
from eigenpress.kernels.entropy.tokens import (
    LITERAL_TOKENS,
    least_magnitude_of,
    low_bits_of,
    token_of,
)
from eigenpress.kernels.lanes import routine

_LOWEST_STATE = 2**31
_WORD = 2**32 - 1
_SLOT = 2**PRECISION - 1


def most_words(symbols: Array) -> Array:
    """No symbol takes more than 42 bits, and the state takes two words."""
    return symbols + symbols // 3 + 3


@routine
def write_lane(
    values: Array,
    contexts: Array,
    first: int,
    stop: int,
    choices: Array,
    starts: Array,
    first_signed: int,
    words: Array,
    end: int,
) -> int:
    """Code symbols `first` to `stop` into the words before `end`, and say where they begin."""
    state = _LOWEST_STATE
    at = end
    for symbol in range(stop - 1, first - 1, -1):
        value = int(values[symbol])
        context = int(contexts[symbol])
        magnitude = abs(value)
        token = magnitude
        if magnitude >= LITERAL_TOKENS:
            token = token_of(magnitude)
            bits = low_bits_of(token)
            if state >> (63 - bits) != 0:
                at -= 1
                words[at] = np.uint32(state & _WORD)
                state >>= 32
            state = (state << bits) | (magnitude & ((1 << bits) - 1))
        table = int(choices[context])
        start = int(starts[table, token])
        frequency = int(starts[table, token + 1]) - start
        sign_bits = int(value != 0) & int(context >= first_signed)
        if state >> (63 - PRECISION - sign_bits) >= frequency:
            at -= 1
            words[at] = np.uint32(state & _WORD)
            state >>= 32
        state = (state << sign_bits) | int(value < 0)
        quotient = int(np.uint64(state) // np.uint64(frequency))
        state += quotient * (_SLOT + 1 - frequency) + start
    words[at - 1] = np.uint32(state & _WORD)
    words[at - 2] = np.uint32(state >> 32)
    return at - 2


@routine
def open_lane(words: Array, at: int) -> tuple[int, int]:
    """The reader's first state and place. A lane has at least two words."""
    return (int(words[at]) & (_WORD >> 1)) << 32 | int(words[at + 1]), at + 2


@routine
def _refilled(state: int, at: int, words: Array) -> tuple[int, int]:
    if state < _LOWEST_STATE:
        # A damaged lane may run on past its end, where `closed_cleanly` catches it.
        return state << 32 | int(words[min(at, words.shape[0] - 1)]), at + 1
    return state, at


@routine
def read_symbol(
    state: int, at: int, words: Array, starts: Array, hints: Array, table: int, has_sign: int
) -> tuple[int, int, int]:
    """The next value, with the reader's new state and place. `has_sign` is 0 or 1."""
    slot = state & _SLOT
    token = int(hints[table, slot >> HINT_SHIFT])
    while int(starts[table, token + 1]) <= slot:
        token += 1
    start = int(starts[table, token])
    state = (int(starts[table, token + 1]) - start) * (state >> PRECISION) + (slot - start)
    sign_bits = int(token != 0) & has_sign
    negative = state & sign_bits
    state, at = _refilled(state >> sign_bits, at, words)
    magnitude = token
    if token >= LITERAL_TOKENS:
        bits = low_bits_of(token)
        magnitude = least_magnitude_of(token) | (state & ((1 << bits) - 1))
        state, at = _refilled(state >> bits, at, words)
    return (magnitude ^ -negative) + negative, state, at


@routine
def closed_cleanly(state: int, at: int, end: int) -> bool:
    """Whether the reader used just the lane's words, and is back where the writer began."""
    return state == _LOWEST_STATE and at == end

"""Trellis-coded quantisation: two coarse quantisers take turns, steered by the levels' parity.

Even states allow the even levels. Odd states allow the odd levels and zero. Only a level's index
among those allowed is coded, so the best path is as close as a finer step would be.
"""

import numpy as np

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import loose, routine
from eigenpress.kernels.lanes.primitives import Float, rough_log2
from eigenpress.kernels.patch.geometry import TILE_AREA

STATES = 8
TRELLIS_STEP = 0.625
"""The step of the levels, as a share of the plain step that gives about the same error."""

_NEXT_STATES = ((0, 2), (5, 7), (1, 3), (6, 4), (2, 0), (4, 6), (3, 1), (7, 5))
_TRANSITIONS = sum(to << 3 * at for at, to in enumerate(np.ravel(_NEXT_STATES).tolist()))

# A move is 2 × its state + its parity. Two of them lead into each state.
_MOVES_INTO = sum(
    move << 4 * at
    for at, move in enumerate(np.argsort(np.ravel(_NEXT_STATES), kind="stable").tolist())
)
_FIRST_MOVES = sum((_MOVES_INTO >> 8 * state & 15) << 4 * state for state in range(STATES))
_SECOND_MOVES = sum((_MOVES_INTO >> 8 * state + 4 & 15) << 4 * state for state in range(STATES))

# The search's floats: for each quantiser and parity the offers' costs, then their levels; then the
# components' squares; then the paths' costs, now and next.
_LEVELS = 4 * TILE_AREA
_SQUARES = 8 * TILE_AREA
_PATHS = 9 * TILE_AREA
SEARCH_FLOATS = _PATHS + 2 * STATES
_NEVER = np.float32(1e20)

# Tuned on the training photos: what a bit is worth in squared steps, and the spread of the
# Laplace distribution that prices a level, from its neighbourhood.
_BIT = np.float32(0.3)
_LEAST_SPREAD = np.float32(0.28)
_SPREAD = np.float32(1.3)
_RANK_BITS = np.float32(1.0)
_BITS_NOT_TO_BE_FLAT = np.float32(2)
_WORTH_ENDING_ON = np.float32(1.0)


@routine
def next_state(state: int, index: int) -> int:
    return _TRANSITIONS >> 3 * (2 * state + (index & 1)) & 7


@routine
def index_of(level: int) -> int:
    """A level's signed index in its quantiser."""
    return (level + int(level > 0)) >> 1


@routine
def level_of(index: int, state: int) -> int:
    return 2 * index - (int(index > 0) - int(index < 0)) * (state & 1)


@routine
@loose
def _make_offers(
    patch: Array, at: int, floats: int, scale: Float, around: Array, search: Array
) -> None:
    """For each component, quantiser and parity: the best level, and its error and bits together."""
    one, two = np.float32(1), np.float32(2)
    for place in range(floats):
        size = abs(patch[at + place]) * scale
        slope = one / (_LEAST_SPREAD + _SPREAD * np.sqrt(around[place]))
        decay = one / (one + slope + slope * slope * np.float32(0.7))
        rest = two * decay / (one - decay * decay)
        price = -_BIT * rough_log2(decay)
        search[_SQUARES + place] = size * size
        for kind in range(4):
            # Kinds 0 to 3 allow the levels that leave 0, 2, 3 and 1 over a multiple of four.
            over = np.float32(0x1320 >> 4 * kind & 3)
            level = (
                np.float32(4)
                * max(np.rint((size - price / two - over) / np.float32(4)), np.float32(0))
                + over
            )
            cost = (size - level) * (size - level) + price * level
            if kind == 2:
                level = level if cost < size * size else np.float32(0)
                cost = min(cost, size * size)
            base = _BIT * rough_log2(one + (rest if kind > 1 else rest * decay))
            search[kind * TILE_AREA + place] = base + cost
            search[_LEVELS + kind * TILE_AREA + place] = level


@routine
@loose
def search_trellis(
    patch: Array,
    at: int,
    floats: int,
    step: Float,
    places: Array,
    scan: int,
    reach: int,
    work: Array,
    search: Array,
    choices: Array,
) -> None:
    """Replace each neighbourhood in `work` with its component's level on the cheapest path."""
    _make_offers(patch, at, floats, np.float32(1) / step, work, search)
    for state in range(STATES):
        search[_PATHS + state] = _NEVER if state else np.float32(0)
    ended, last, move = np.float32(0), 0, 0

    for index in range(1, reach):
        place = int(places[scan + index])
        if place >= floats:
            chosen = _advance(search, np.float32(0), _NEVER, np.float32(0), _NEVER)
        else:
            ended += search[_SQUARES + place]
            if search[_SQUARES + place] > _WORTH_ENDING_ON:
                ending = _BIT * (
                    _BITS_NOT_TO_BE_FLAT + _RANK_BITS * rough_log2(np.float32(index + 1))
                )
                for tried in range(2 * STATES):
                    offer = (tried & 3) * TILE_AREA + place
                    cost = search[_PATHS + (tried >> 1)] + search[offer] + ending
                    better = (cost < ended) & (search[_LEVELS + offer] != 0)
                    ended, last, move = (
                        cost if better else ended,
                        index if better else last,
                        tried if better else move,
                    )
            chosen = _advance(
                search,
                search[place],
                search[TILE_AREA + place],
                search[2 * TILE_AREA + place],
                search[3 * TILE_AREA + place],
            )
        choices[index] = np.uint8(chosen)

    for place in range(floats):
        work[place] = 0
    for index in range(last, 0, -1):
        place = int(places[scan + index])
        if place < floats:
            level = search[_LEVELS + (move & 3) * TILE_AREA + place]
            work[place] = level if patch[at + place] >= 0 else -level
        state = move >> 1
        move = (
            _SECOND_MOVES if int(choices[index - 1]) >> state & 1 else _FIRST_MOVES
        ) >> 4 * state & 15


@routine
@loose
def _advance(search: Array, offer0: Float, offer1: Float, offer2: Float, offer3: Float) -> int:
    """Extend each state's cheapest path. Bit s of the result says which move leads into s."""
    chosen = 0
    for state in range(STATES):
        first, second = _FIRST_MOVES >> 4 * state & 15, _SECOND_MOVES >> 4 * state & 15
        one = search[_PATHS + (first >> 1)] + _pick(first, offer0, offer1, offer2, offer3)
        other = search[_PATHS + (second >> 1)] + _pick(second, offer0, offer1, offer2, offer3)
        chosen |= int(other < one) << state
        search[_PATHS + STATES + state] = min(one, other)
    for state in range(STATES):
        search[_PATHS + state] = search[_PATHS + STATES + state]
    return chosen


@routine
def _pick(move: int, offer0: Float, offer1: Float, offer2: Float, offer3: Float) -> Float:
    if move & 2:
        return offer3 if move & 1 else offer2
    return offer1 if move & 1 else offer0

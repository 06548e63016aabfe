"""A grid of colour indices as yes-or-no questions, the cheapest first.

One loop both writes and reads. See docs/format-indexed.md.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.exact import answers
from eigenpress.codec.exact.answers import AT, HASH, LOW, MULTIPLIER, ask_mixed, ask_plainly
from eigenpress.kernels.device import Array
from eigenpress.kernels.entropy.fields import damaged
from eigenpress.kernels.lanes import lanes, routine

_MARGIN = 4
_RUN = 32
# A guess that has been right this often in a row is asked for outright.
_SURE_STREAK, _LONGEST_STREAK = 4, 15
_RUN_CASES = 16
# Larger tables would save a few percent, but no longer stay in a core's cache.
_MOST_SLOT_BITS = 19


def encode(indices: NDArray[np.uint8], count: int) -> bytes | None:
    """The stream for a grid of indices below `count`, unless it is larger than the grid."""
    stream = np.zeros(indices.size + 8, np.uint8)
    coder = _run(np.pad(indices, _MARGIN), count, stream, is_reading=False)
    if coder[AT] > indices.size:
        return None
    return stream[: coder[AT]].tobytes() + int(coder[LOW]).to_bytes(4, "big")


def decode(data: bytes, shape: tuple[int, int], count: int) -> NDArray[np.uint8]:
    grid = np.zeros((shape[0] + 2 * _MARGIN, shape[1] + 2 * _MARGIN), np.uint8)
    coder = _run(grid, count, np.frombuffer(data, np.uint8), is_reading=True)
    if coder[AT] != len(data) or grid.max() >= count:
        raise damaged("a stream of colour indices is invalid")
    return grid[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def _run(grid: NDArray[Any], count: int, stream: NDArray[Any], is_reading: bool) -> NDArray[Any]:
    coder = answers.new_coder(stream, is_reading)
    slot_bits = min(grid.size.bit_length() + 1, _MOST_SLOT_BITS)
    _code_grid(
        1, grid, (count - 1).bit_length(), np.zeros(1 << slot_bits - 2, np.int32), coder, stream,
        answers.new_chances(_RUN_CASES + 4 * (_LONGEST_STREAK + 1)), *answers.new_mixer(slot_bits),
    )  # fmt: skip
    return coder


@lanes(grain=1)
def _code_grid(
    lane: int,
    grid: Array,
    bits: int,
    guesses: Array,
    coder: Array,
    stream: Array,
    chances: Array,
    slots: Array,
    weights: Array,
    notes: Array,
    tables: Array,
) -> None:
    mixer, end = (slots, weights, notes, tables), int(grid.shape[1]) - _MARGIN
    for y in range(_MARGIN, grid.shape[0] - _MARGIN):
        if coder[AT] > stream.shape[0]:
            return
        row, above, is_copy = grid[y], grid[y - 1], 0
        for start in range(_MARGIN, end, _RUN):
            count = min(_RUN, end - start)
            case = is_copy + 2 * _are_equal(row, start - 2, above, start - 2, 2)
            case += 4 * _are_equal(above, start, above, start - 1, count)
            case += 8 * _are_equal(above, start, grid[y - 2], start, count)
            is_copy = _are_equal(row, start, above, start, count)
            is_copy = ask_plainly(case, is_copy, coder, stream, chances)
            if is_copy:
                for x in range(start, start + count):
                    row[x] = above[x]
            else:
                _code_run(grid, y, start, count, bits, guesses, coder, stream, chances, mixer)


@routine
def _code_run(
    grid: Array,
    y: int,
    start: int,
    count: int,
    bits: int,
    guesses: Array,
    coder: Array,
    stream: Array,
    chances: Array,
    mixer: tuple[Array, ...],
) -> None:
    # A byte for each neighbour, the rightmost lowest: in this row, and 1, 2 and 3 rows up.
    here, one = _packed(grid[y], start - 4, 4), _packed(grid[y - 1], start - 3, 6)
    two, three = _packed(grid[y - 2], start - 2, 4), _packed(grid[y - 3], start - 1, 2)
    for x in range(start, start + count):
        one = (one & 0xFFFFFFFFFFFF) << 8 | int(grid[y - 1, x + 3])
        two = (two & 0xFFFFFFFF) << 8 | int(grid[y - 2, x + 2])
        three = (three & 0xFFFF) << 8 | int(grid[y - 3, x + 1])
        index, left, up = int(grid[y, x]), here & 255, one >> 24 & 255
        near = _hashed(0, left << 24 | one >> 16 & 0xFFFFFF)
        wide = _hashed(_hashed(near, here & 0xFFFF), two >> 8 & 0xFFFF)
        widest = _hashed(_hashed(_hashed(_hashed(wide, here), one), two), three)

        # An entry holds a check, a streak and the index that last had these surroundings.
        key = widest * MULTIPLIER
        place, check = key >> 16 & guesses.shape[0] - 1, key >> 40 & 0xFFFF
        entry = int(guesses[place]) if int(guesses[place]) >> 12 == check else 0
        guess, streak = entry & 255, entry >> 8 & 15
        likeness = 2 * int(guess == left) + int(guess == up)
        is_sure, case = streak >= _SURE_STREAK, _RUN_CASES + 4 * streak + likeness
        if is_sure and ask_plainly(case, int(index == guess), coder, stream, chances):
            index = guess
        else:
            contexts = mixer[2][0]
            contexts[0], contexts[1], contexts[2], contexts[3] = left << 8 | up, near, wide, widest
            contexts[4] = min(streak, _SURE_STREAK) << 10 | likeness << 8 | guess if streak else up
            may_be_left = not is_sure or guess != left
            index = _code_index(index, left, up, may_be_left, bits, coder, stream, mixer)
        streak = min(streak + 1, _LONGEST_STREAK) if index == guess else 1
        guesses[place] = check << 12 | streak << 8 | index
        grid[y, x] = index
        here = (here & 0xFFFFFF) << 8 | index


@routine
def _code_index(
    index: int,
    left: int,
    up: int,
    may_be_left: bool,
    bits: int,
    coder: Array,
    stream: Array,
    mixer: tuple[Array, ...],
) -> int:
    if may_be_left and ask_mixed(0, int(index == left), coder, stream, mixer):
        return left
    if bits == 1:
        return 1 - left
    if up != left and ask_mixed(1, int(index == up), coder, stream, mixer):
        return up
    found = 1
    for bit in range(bits - 1, -1, -1):
        found += found + ask_mixed(found + 1, index >> bit & 1, coder, stream, mixer)
    return found - (1 << bits)


@routine
def _are_equal(one: Array, at: int, other: Array, other_at: int, count: int) -> int:
    differences = 0
    for x in range(count):
        differences |= int(one[at + x] != other[other_at + x])
    return 1 - differences


@routine
def _packed(row: Array, start: int, count: int) -> int:
    packed = 0
    for x in range(start, start + count):
        packed = packed << 8 | int(row[x])
    return packed


@routine
def _hashed(seed: int, value: int) -> int:
    return ((seed ^ value ^ value >> 27) & HASH) * MULTIPLIER >> 24 & HASH

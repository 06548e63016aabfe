import numpy as np
import pytest

from eigenpress.kernels.lanes import Scratch, lanes, using_threads
from eigenpress.kernels.lanes.primitives import (
    bit_length,
    cast_like,
    fma,
    fma_each,
    load,
    rough_log2,
    store,
    widest_zero,
    width_of,
    zero8,
)


@lanes(grain=1)
def _use_primitives(lane, numbers, floats, wholes, spare):
    size = abs(numbers[lane, 0])
    store(spare, 0, fma_each(size, load(zero8(), numbers[lane], 1), zero8()))
    store(floats[lane], 0, fma_each(size, load(zero8(), numbers[lane], 2), load(zero8(), spare, 0)))
    floats[lane, 8] = fma(numbers[lane, 0], numbers[lane, 1], numbers[lane, 2])
    floats[lane, 9] = rough_log2(size)
    wholes[lane, 0] = bit_length(int(size))
    wholes[lane, 1] = cast_like(np.rint(size), wholes[lane, 1])


@pytest.mark.parametrize("threads", [1, 3])
def test_compiled_primitives_do_what_their_bodies_say(threads):
    numbers = np.random.default_rng(0).normal(0, 300, (101, 10)).astype(np.float32)
    compiled = [np.zeros((101, 10), np.float32), np.zeros((101, 2), np.uint16)]
    plain = [each.copy() for each in compiled]
    with using_threads(threads):
        _use_primitives(101, numbers, *compiled, Scratch(8, np.float32))
    for lane in range(101):
        _use_primitives.function(lane, numbers, *plain, np.zeros(8, np.float32))
    for one, other in zip(compiled, plain, strict=True):
        np.testing.assert_array_equal(one, other)


@lanes(grain=1)
def _scale_row(lane, numbers, factor, offset, negate, out):
    for column in range(numbers.shape[1]):
        scaled = numbers[lane, column] * factor + offset
        out[lane, column] = -scaled if negate else scaled


@pytest.mark.parametrize(
    ("view", "factor", "offset", "negate"),
    [
        (lambda a: a, 0.5, -(2**40), True),
        (lambda a: a.T, np.float32(0.25), np.int16(-3), np.False_),
        (lambda a: a[::-2, 1::3], np.float64(3), np.uint8(200), False),
        (lambda a: np.broadcast_to(a[0], (4, 7)), 2, 1, False),
    ],
)
def test_a_loop_gets_any_view_and_any_kind_of_number(view, factor, offset, negate):
    numbers = view(np.arange(35.0).reshape(5, 7))
    out = np.empty(numbers.shape)
    _scale_row(len(numbers), numbers, factor, offset, negate, out)
    np.testing.assert_array_equal(out, (numbers * factor + offset) * (-1 if negate else 1))


@lanes(grain=1)
def _add_scaled(lane, numbers, out):
    zero = widest_zero()
    for at in range(0, numbers.shape[1], width_of(zero)):
        ahead = load(zero, numbers[lane], at)
        store(out[lane], at, fma_each(np.float32(3), ahead, load(zero, out[lane], at)))


def test_the_widest_vectors_cover_a_row_once():
    numbers = np.arange(2 * 48, dtype=np.float32).reshape(2, 48)
    out = np.ones_like(numbers)
    _add_scaled(2, numbers, out)
    np.testing.assert_array_equal(out, 3 * numbers + 1)

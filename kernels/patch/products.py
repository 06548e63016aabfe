"""Small matrix products with a fixed order of operations, so every machine gets the same bits.

A matrix is a flat array, the place of its first entry, and the stride of its rows.
"""

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.lanes.primitives import (
    Vector,
    fma_each,
    load,
    store,
    widest_zero,
    width_of,
    zero8,
)
from eigenpress.kernels.patch.geometry import ALL_LEVELS_AREA, TILE, level_start

# An image's matrices lie in one array. Each stage is out = left × block × right.
RIGHT = ALL_LEVELS_AREA
LAP_LEFT = 2 * ALL_LEVELS_AREA
LAP_RIGHT = LAP_LEFT + 64
ERROR_SHARES = LAP_RIGHT + 64
"""In the forward direction only: what each component's squared error counts for in the picture."""


@routine
def copy(out: Array, at: int, source: Array, source_at: int, length: int) -> None:
    """For a length that is a multiple of a tile's side."""
    zero = widest_zero()
    for offset in range(0, length, width_of(zero)):
        store(out, at + offset, load(zero, source, source_at + offset))


@routine
def multiply_block(
    out: Array,
    at: int,
    stride: int,
    a: Array,
    a_at: int,
    a_stride: int,
    b: Array,
    b_at: int,
    b_stride: int,
    depth: int,
    zero: Vector,
    wide: int,
) -> None:
    """A block of a × b: eight rows of a vector like `zero`, or four rows of two if `wide` is 1.

    It may replace its own operand: all is read before it is written.
    """
    part0, part1, part2, part3 = zero, zero, zero, zero
    part4, part5, part6, part7 = zero, zero, zero, zero
    beside = width_of(zero) * wide
    for k in range(depth):
        even, odd = load(zero, b, b_at + k * b_stride), load(zero, b, b_at + k * b_stride + beside)
        part0 = fma_each(a[a_at + k], even, part0)
        part1 = fma_each(a[a_at + k + (1 >> wide) * a_stride], odd, part1)
        part2 = fma_each(a[a_at + k + (2 >> wide) * a_stride], even, part2)
        part3 = fma_each(a[a_at + k + (3 >> wide) * a_stride], odd, part3)
        part4 = fma_each(a[a_at + k + (4 >> wide) * a_stride], even, part4)
        part5 = fma_each(a[a_at + k + (5 >> wide) * a_stride], odd, part5)
        part6 = fma_each(a[a_at + k + (6 >> wide) * a_stride], even, part6)
        part7 = fma_each(a[a_at + k + (7 >> wide) * a_stride], odd, part7)
    store(out, at, part0)
    store(out, at + (1 >> wide) * stride + beside, part1)
    store(out, at + (2 >> wide) * stride, part2)
    store(out, at + (3 >> wide) * stride + beside, part3)
    store(out, at + (4 >> wide) * stride, part4)
    store(out, at + (5 >> wide) * stride + beside, part5)
    store(out, at + (6 >> wide) * stride, part6)
    store(out, at + (7 >> wide) * stride + beside, part7)


@routine
def change_basis(
    out: Array,
    at: int,
    stride: int,
    patch: Array,
    patch_at: int,
    patch_stride: int,
    matrices: Array,
    level: int,
    extent: int,
    half_done: Array,
    zero: Vector,
) -> None:
    """left × patch × right, for a patch that is zero past its first `extent` rows and columns.

    It works in vectors like `zero`, which must be no wider than the patch.
    """
    side, left = 8 << level, level_start(level)
    wide = int(side > width_of(zero))  # Wide blocks take fewer loads.
    for row in range(0, extent, 8 >> wide):
        for column in range(0, side, width_of(zero) << wide):
            multiply_block(
                half_done, row * TILE + column, TILE, patch, patch_at + row * patch_stride,
                patch_stride, matrices, RIGHT + left + column, side, extent, zero, wide,
            )  # fmt: skip
    for row in range(0, side, 8 >> wide):
        for column in range(0, side, width_of(zero) << wide):
            multiply_block(
                out, at + row * stride + column, stride, matrices, left + row * side, side,
                half_done, column, TILE, extent, zero, wide,
            )  # fmt: skip


@routine
def mix_rows(
    out: Array,
    at: int,
    stride: int,
    rows: Array,
    rows_at: int,
    rows_stride: int,
    weights: Array,
    length: int,
) -> None:
    """weights × rows, for rows whose length is a multiple of a tile's."""
    zero = zero8()
    for start in range(0, length, TILE):
        for mixed in range(weights.shape[0]):
            part0, part1, part2, part3 = zero, zero, zero, zero
            for row in range(weights.shape[1]):
                weight = weights[mixed, row]
                source = rows_at + row * rows_stride + start
                part0 = fma_each(weight, load(zero, rows, source), part0)
                part1 = fma_each(weight, load(zero, rows, source + 8), part1)
                part2 = fma_each(weight, load(zero, rows, source + 16), part2)
                part3 = fma_each(weight, load(zero, rows, source + 24), part3)
            target = at + mixed * stride + start
            store(out, target, part0)
            store(out, target + 8, part1)
            store(out, target + 16, part2)
            store(out, target + 24, part3)

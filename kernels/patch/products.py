"""Small matrix products with a fixed order of operations, so every machine gets the same bits.

A matrix is a flat array, the place of its first entry, and the stride of its rows.
"""

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes import routine
from eigenpress.kernels.lanes.primitives import fma8, load8, store8, zero8
from eigenpress.kernels.patch.geometry import ALL_LEVELS_AREA, TILE, level_start

# An image's matrices lie in one array. Each stage is out = left × block × right.
RIGHT = ALL_LEVELS_AREA
LAP_LEFT = 2 * ALL_LEVELS_AREA
LAP_RIGHT = LAP_LEFT + 64
ERROR_SHARES = LAP_RIGHT + 64
"""In the forward direction only: what each component's squared error counts for in the picture."""


@routine
def copy(out: Array, at: int, source: Array, source_at: int, length: int) -> None:
    for offset in range(0, length, 8):
        store8(out, at + offset, load8(source, source_at + offset))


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
    wide: int,
) -> None:
    """An 8×8 block of a × b, or a 4×16 one if `wide` is 1, which takes fewer loads.

    It may replace its own operand: all is read before it is written.
    """
    part0, part1, part2, part3 = zero8(), zero8(), zero8(), zero8()
    part4, part5, part6, part7 = zero8(), zero8(), zero8(), zero8()
    for k in range(depth):
        even, odd = load8(b, b_at + k * b_stride), load8(b, b_at + k * b_stride + 8 * wide)
        part0 = fma8(a[a_at + k], even, part0)
        part1 = fma8(a[a_at + k + (1 >> wide) * a_stride], odd, part1)
        part2 = fma8(a[a_at + k + (2 >> wide) * a_stride], even, part2)
        part3 = fma8(a[a_at + k + (3 >> wide) * a_stride], odd, part3)
        part4 = fma8(a[a_at + k + (4 >> wide) * a_stride], even, part4)
        part5 = fma8(a[a_at + k + (5 >> wide) * a_stride], odd, part5)
        part6 = fma8(a[a_at + k + (6 >> wide) * a_stride], even, part6)
        part7 = fma8(a[a_at + k + (7 >> wide) * a_stride], odd, part7)
    store8(out, at, part0)
    store8(out, at + (1 >> wide) * stride + 8 * wide, part1)
    store8(out, at + (2 >> wide) * stride, part2)
    store8(out, at + (3 >> wide) * stride + 8 * wide, part3)
    store8(out, at + (4 >> wide) * stride, part4)
    store8(out, at + (5 >> wide) * stride + 8 * wide, part5)
    store8(out, at + (6 >> wide) * stride, part6)
    store8(out, at + (7 >> wide) * stride + 8 * wide, part7)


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
) -> None:
    """left × patch × right, for a patch that is zero past its first `extent` rows and columns."""
    side, wide = 8 << level, min(level, 1)
    left = level_start(level)
    for row in range(0, extent, 8 >> wide):
        for column in range(0, side, 8 << wide):
            multiply_block(
                half_done, row * TILE + column, TILE, patch, patch_at + row * patch_stride,
                patch_stride, matrices, RIGHT + left + column, side, extent, wide,
            )  # fmt: skip
    for row in range(0, side, 8 >> wide):
        for column in range(0, side, 8 << wide):
            multiply_block(
                out, at + row * stride + column, stride, matrices, left + row * side, side,
                half_done, column, TILE, extent, wide,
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
    for start in range(0, length, TILE):
        for mixed in range(weights.shape[0]):
            part0, part1, part2, part3 = zero8(), zero8(), zero8(), zero8()
            for row in range(weights.shape[1]):
                weight = weights[mixed, row]
                source = rows_at + row * rows_stride + start
                part0 = fma8(weight, load8(rows, source), part0)
                part1 = fma8(weight, load8(rows, source + 8), part1)
                part2 = fma8(weight, load8(rows, source + 16), part2)
                part3 = fma8(weight, load8(rows, source + 24), part3)
            target = at + mixed * stride + start
            store8(out, target, part0)
            store8(out, target + 8, part1)
            store8(out, target + 16, part2)
            store8(out, target + 24, part3)

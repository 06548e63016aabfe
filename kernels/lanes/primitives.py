"""Single machine instructions, which lanes use by name. These bodies say what each one means."""

from typing import Any, TypeAlias

import numpy as np

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes.source import routine

Float: TypeAlias = Any
"""A float32 in compiled code."""
Vector: TypeAlias = Any
"""float32 values in one register of a CPU. There are eight, unless `widest_zero` gave more."""


@routine
def fma(a: Float, b: Float, c: Float) -> Float:
    """a × b + c with one rounding, so that every machine gets the same bits."""
    return np.float32(np.float64(a) * np.float64(b) + np.float64(c))


@routine
def bit_length(number: int) -> int:
    return int(number).bit_length()


@routine
def rough_log2(number: Float) -> Float:
    """The logarithm, exact at powers of two and straight between them."""
    return np.float32(np.float32(number).view(np.int32)) * np.float32(2.0**-23) - np.float32(127)


@routine
def cast_like(number: Float, example: Any) -> Any:
    """A number that fits the type of `example`, in that type."""
    return type(example)(number)


@routine
def zero8() -> Vector:
    zero = np.float32(0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@routine
def widest_zero() -> Vector:
    """Sixteen zeros on a CPU whose registers hold as many."""
    return zero8()


@routine
def width_of(vector: Vector) -> int:
    return 8


@routine
def load(like: Vector, a: Array, at: int) -> Vector:
    return a[at], a[at + 1], a[at + 2], a[at + 3], a[at + 4], a[at + 5], a[at + 6], a[at + 7]


@routine
def store(a: Array, at: int, vector: Vector) -> None:
    a[at], a[at + 1], a[at + 2], a[at + 3], a[at + 4], a[at + 5], a[at + 6], a[at + 7] = vector


@routine
def fma_each(scale: Float, vector: Vector, total: Vector) -> Vector:
    return (
        fma(scale, vector[0], total[0]),
        fma(scale, vector[1], total[1]),
        fma(scale, vector[2], total[2]),
        fma(scale, vector[3], total[3]),
        fma(scale, vector[4], total[4]),
        fma(scale, vector[5], total[5]),
        fma(scale, vector[6], total[6]),
        fma(scale, vector[7], total[7]),
    )

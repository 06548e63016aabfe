"""Single machine instructions, which lanes use by name. These bodies say what each one means."""

from typing import Any, TypeAlias

import numpy as np

from eigenpress.kernels.device import Array
from eigenpress.kernels.lanes.source import routine

Float: TypeAlias = Any
"""A float32 in compiled code."""
Octet: TypeAlias = Any
"""Eight float32 values: one vector register on a CPU."""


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
def zero8() -> Octet:
    zero = np.float32(0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@routine
def load8(a: Array, at: int) -> Octet:
    return a[at], a[at + 1], a[at + 2], a[at + 3], a[at + 4], a[at + 5], a[at + 6], a[at + 7]


@routine
def store8(a: Array, at: int, octet: Octet) -> None:
    a[at], a[at + 1], a[at + 2], a[at + 3], a[at + 4], a[at + 5], a[at + 6], a[at + 7] = octet


@routine
def fma8(scale: Float, octet: Octet, total: Octet) -> Octet:
    return (
        fma(scale, octet[0], total[0]),
        fma(scale, octet[1], total[1]),
        fma(scale, octet[2], total[2]),
        fma(scale, octet[3], total[3]),
        fma(scale, octet[4], total[4]),
        fma(scale, octet[5], total[5]),
        fma(scale, octet[6], total[6]),
        fma(scale, octet[7], total[7]),
    )

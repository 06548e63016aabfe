"""Loops that arrays cannot express, written once: numba runs them on a CPU, CuPy on a GPU.

    @lanes(grain=64)
    def row_sums(lane: int, rows: Array, sums: Array) -> None:
        total = 0.0
        for column in range(rows.shape[1]):
            total += rows[lane, column]
        sums[lane] = total

    row_sums(len(rows), rows, sums)

Both compilers must accept the source, and mean the same by it:

- Arguments are numbers, `Scratch`, or contiguous arrays of one device that do not overlap.
- No allocation, slices, negative indices, keyword calls or chained comparisons.
- A variable keeps the type of its first value, so widen what you load: `int(levels[at])`.
- A lane calls only `np` ufuncs and casts, `abs`, `min`, `max`, and functions marked `@routine`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenpress.kernels.device import namespace_of
from eigenpress.kernels.lanes.source import Scratch, loose, routine
from eigenpress.kernels.lanes.threads import using_threads

__all__ = ["Lanes", "Scratch", "lanes", "loose", "routine", "using_threads"]


@dataclass(frozen=True)
class Lanes:
    """Calls `function(lane, *arguments)` for each lane, in any order, where the arrays live."""

    function: Callable[..., None]
    grain: int
    """The fewest lanes that are worth a CPU thread of their own."""

    def __call__(self, count: int, *arguments: Any) -> None:
        if count == 0:
            return
        # The compilers are slow to import, and many commands need neither.
        if namespace_of(next(a for a in arguments if getattr(a, "ndim", 0))) is np:
            from eigenpress.kernels.lanes import cpu

            cpu.launch(self.function, count, arguments, self.grain)
        else:
            from eigenpress.kernels.lanes import gpu

            gpu.launch(self.function, count, arguments)


def lanes(*, grain: int) -> Callable[[Callable[..., None]], Lanes]:
    return lambda function: Lanes(function, grain)

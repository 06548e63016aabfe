"""Arrays that start on a cache line. numpy's do not, so every other vector would straddle two."""

import math
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

from eigenpress.kernels.device import Array

_LINE = 64

# glibc hands freed memory back to the system, which then zeroes it again for every image, until it
# has seen a larger block freed. This one is never touched, and costs nothing.
np.empty(30 * 2**20, np.uint8)


def aligned(
    xp: ModuleType, shape: tuple[int, ...], dtype: DTypeLike, *, zeros: bool = False
) -> Array:
    make = xp.zeros if zeros else xp.empty
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if xp is not np or size <= _LINE:
        return make(shape, dtype)
    room = make(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _LINE)

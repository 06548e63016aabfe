"""Which array library does the work, and moving arrays between host and device."""

import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A numpy or CuPy array. CuPy ships no types, so the two share none."""


def namespace_of(array: Array) -> ModuleType:
    """`cupy` for a device array, else `numpy`."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_host(array: Array) -> NDArray[Any]:
    """`array` as a numpy array. From a device this is a transfer, and waits for it."""
    return np.asarray(array if namespace_of(array) is np else array.get())

"""Turning stored pixels upright."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIDEWAYS = (5, 6, 7, 8)
# For each EXIF orientation, the steps down and across, once sideways pixels are transposed.
_STEPS = {2: (1, -1), 3: (-1, -1), 4: (-1, 1), 5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}
_TILE = 256


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """(frames, H, W, C) as it is meant to be seen."""
    if orientation not in _STEPS:
        return pixels
    down, across = _STEPS[orientation]
    view = (pixels.swapaxes(1, 2) if orientation in SIDEWAYS else pixels)[:, ::down, ::across]
    _, height, width, channels = view.shape
    if channels > 4:
        return view
    # numpy's own copy loops over a pixel's few channels innermost, and takes 3.5 times as long.
    result = np.empty(view.shape, view.dtype)
    corners = range(0, height, _TILE), range(0, width, _TILE)
    for top, left, channel in itertools.product(*corners, range(channels)):
        tile = np.s_[:, top : top + _TILE, left : left + _TILE, channel]
        result[tile] = view[tile]
    return result

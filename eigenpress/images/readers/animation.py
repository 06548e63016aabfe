"""Building the frames that a browser shows from the patches that GIF and APNG store."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

KEEP, CLEAR, RESTORE = 0, 1, 2


class Patch(NamedTuple):
    pixels: NDArray[Any]
    left: int
    top: int
    blends: bool
    disposal: int
    """What becomes of the patch's area once the frame has been shown."""


def composed(count: int, height: int, width: int, patches: Iterable[Patch]) -> NDArray[Any]:
    """Pillow blends partial alpha wrongly, and misses transparency that starts after frame one."""
    for index, (pixels, left, top, blends, disposal) in enumerate(patches):
        if index == 0:
            canvas = np.zeros((height, width, pixels.shape[-1]), pixels.dtype)
            shown = np.empty((count, *canvas.shape), canvas.dtype)
        area = canvas[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        before = area.copy() if disposal == RESTORE else 0
        visible = pixels[: area.shape[0], : area.shape[1]]
        if blends and index and pixels.shape[-1] in (2, 4):
            _lay_over(area, visible)
        else:
            area[...] = visible
        shown[index] = canvas
        if disposal in (CLEAR, RESTORE):
            area[...] = before
    return shown


def _lay_over(area: NDArray[Any], front: NDArray[Any]) -> None:
    opaque, alpha = np.iinfo(front.dtype).max, front[..., -1]
    np.copyto(area, front, where=(alpha == opaque)[..., None])
    if (partly := (alpha > 0) & (alpha < opaque)).any():
        near, far = front[partly] / opaque, area[partly] / opaque
        cover, behind = near[:, -1:], far[:, -1:] * (1 - near[:, -1:])
        colour = (near[:, :-1] * cover + far[:, :-1] * behind) / (cover + behind)
        area[partly] = np.rint(np.hstack([colour, cover + behind]) * opaque)

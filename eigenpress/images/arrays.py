"""Arrays as pictures, on whichever device they are."""

from typing import Any

import numpy as np

from eigenpress.errors import ImageError
from eigenpress.images.page import PLAIN_MODES
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.limits import Limits
from eigenpress.picture import Mode, Picture


def picture_of_array(array: Array, limits: Limits) -> Picture:
    """(H, W), (H, W, C) or (frames, H, W, C). The last of 2 or 4 channels is alpha in uint8."""
    xp = namespace_of(array)
    nodata = None
    if xp is np:
        if hasattr(array, "filled"):
            array, nodata = _unmasked(array)
        array = np.asarray(array)
    limits.check_shape(*(shape := frames_shape(array.shape, array.dtype)))
    channels = shape[-1]
    mode: Mode = PLAIN_MODES.get(channels, "bands")
    # A fourth band of measurements must not pass for alpha: its zeros would hide the others.
    if channels in (2, 4) and array.dtype != np.uint8:
        mode = "bands"
    bit_depth = 8 * array.dtype.itemsize
    if array.dtype.kind == "b":
        array = array.astype(np.uint8) * np.uint8(255)
        mode, bit_depth = ("1" if channels == 1 else mode), 1
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return Picture(pixels=array.reshape(shape), mode=mode, bit_depth=bit_depth, nodata=nodata)


def frames_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    """The (frames, H, W, C) that an array stands for, if it can be an image."""
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise ImageError(f"samples are booleans, integers or floats of up to 64 bits, not {dtype}")
    if not 2 <= len(shape) <= 4:
        raise ImageError(f"an image is (H, W), (H, W, C) or (frames, H, W, C), not {tuple(shape)}")
    if min(shape) < 1:
        raise ImageError(f"the image has no pixels: its shape is {tuple(shape)}")
    return {2: (1, *shape, 1), 3: (1, *shape), 4: tuple(shape)}[len(shape)]


def _unmasked(array: Any) -> tuple[Any, float | None]:
    """A masked array with its holes as NaN, or as a no-data value that no sample has."""
    if not np.any(array.mask) or array.dtype.kind not in "uif":
        return array, None
    if array.dtype.kind == "f":
        return array.filled(np.nan), None
    span, present = np.iinfo(array.dtype), array.compressed()
    for value in (int(array.fill_value), span.max, span.min):
        if span.min <= value <= span.max and not (present == value).any():
            return array.filled(value), value
    raise ImageError("the masked array has no spare value for its holes; set its fill_value")

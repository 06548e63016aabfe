"""PGM, PPM and PFM. Pillow would rescale deep grey, and narrow deep colour to 8 bits."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, still
from eigenpress.limits import Limits
from eigenpress.picture import Picture

_GAP = rb"(?:\s|#[^\n\r]*+)++"
_HEADER = re.compile(rb"\s*P([2356Ff])%b(\d+)%b(\d+)%b([-+.\de]+)\s" % (_GAP, _GAP, _GAP))


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    position = total = 0
    while header := _HEADER.match(data, position):  # A file may hold one image after another.
        kind, white = header[1], float(header[4])
        shape = (int(header[3]), int(header[2]), 3 if kind in b"36F" else 1)
        limits.check_shape(1, *shape)
        limits.check_samples(total := total + math.prod(shape))
        dtype: np.dtype[Any] = np.dtype(">u2" if white > 255 else "u1")
        if kind in b"Ff":
            dtype = np.dtype("<f4" if white < 0 else ">f4")
        if kind in b"23":
            text = re.sub(rb"#[^\n\r]*", b"", data[header.end() :])
            samples, position = np.fromstring(text, dtype.newbyteorder("="), sep=" "), len(data)
        else:
            position = header.end() + math.prod(shape) * dtype.itemsize
            whole = (min(position, len(data)) - header.end()) // dtype.itemsize
            samples = np.frombuffer(data, dtype, whole, header.end())
        if samples.size < math.prod(shape):
            raise ImageError("the file is cut short")
        pixels = samples[: math.prod(shape)].reshape(shape)
        yield Page(still(pixels[::-1]) if kind in b"Ff" else _scaled(pixels, int(white)))


def _scaled(pixels: NDArray[Any], white: int) -> Picture:
    if white < 255:
        return still(np.rint(np.minimum(pixels, white) * (255 / white)).astype(np.uint8))
    return still(pixels, bit_depth=max(white, int(pixels.max())).bit_length())

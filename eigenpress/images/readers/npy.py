"""numpy's `.npy`. Only plain numbers pass the header check, so a pickle is never opened."""

import io
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib import format as npy

from eigenpress.errors import ImageError
from eigenpress.images.arrays import frames_shape, picture_of_array
from eigenpress.images.page import Page
from eigenpress.limits import Limits


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    file = io.BytesIO(data)
    old = npy.read_magic(file) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    limits.check_shape(*frames_shape(shape, dtype))
    if file.tell() + math.prod(shape) * dtype.itemsize > len(data):
        raise ImageError("the .npy file is cut short")
    samples = np.frombuffer(data, dtype, math.prod(shape), file.tell())
    yield Page(picture_of_array(samples.reshape(shape, order="F" if fortran else "C"), limits))

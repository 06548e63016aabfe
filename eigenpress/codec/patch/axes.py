"""An image's principal axes across channels, as the file stores them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.entropy.fields import FieldReader, damaged, signed_varints, sized, varints
from eigenpress.kernels.entropy.integers import pack_rows, unpack_rows

FEW_CHANNELS = 4
"""Up to here an image keeps all of its axes, and they are stored as plain numbers."""
MOST_CHANNELS = 1024
COARSEST, FINEST = 6, 22
MEAN_FRACTION_BITS = 4
_LARGEST = 2**23


@dataclass(frozen=True)
class Axes:
    """Row 0 is the mean, and each other row an axis. A row is in units of 2**−bits."""

    numbers: NDArray[Any]
    bits: NDArray[Any]

    @classmethod
    def nearest(cls, mean: NDArray[Any], axes: NDArray[Any], bits: NDArray[Any]) -> "Axes":
        bits = np.concatenate([[MEAN_FRACTION_BITS], bits])
        return cls(
            np.rint(np.ldexp(np.concatenate([mean[None], axes]), bits[:, None])).astype(np.int32),
            bits,
        )

    @property
    def planes(self) -> int:
        return len(self.bits) - 1

    @cached_property
    def rows(self) -> NDArray[np.float32]:
        return np.asarray(np.ldexp(self.numbers, -self.bits[:, None]), np.float32)

    def to_bytes(self) -> bytes:
        if self.numbers.shape[1] <= FEW_CHANNELS:
            return signed_varints(self.numbers.ravel().tolist())
        return varints([self.planes, *self.bits[1:].tolist()]) + sized(pack_rows([self.numbers])[0])

    @classmethod
    def read(cls, reader: FieldReader, channels: int) -> "Axes":
        if channels <= FEW_CHANNELS:
            bits = [COARSEST] * channels
            numbers = np.reshape(reader.signed_varints(channels * (channels + 1)), (-1, channels))
        else:
            bits = [reader.varint(COARSEST, FINEST) for _ in range(reader.varint(1, channels))]
            numbers = unpack_rows(reader.sized(), len(bits) + 1, channels, np)
        if np.abs(numbers).max() > _LARGEST:
            raise damaged("a channel axis is out of range")
        return cls(numbers, np.array([MEAN_FRACTION_BITS, *bits]))

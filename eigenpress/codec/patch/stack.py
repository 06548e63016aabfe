"""What goes into the coding of a stack of images, and what comes out for each."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.aims import Aim
from eigenpress.codec.patch.domain import Domain, take
from eigenpress.codec.patch.facts import Facts
from eigenpress.kernels.device import Array


@dataclass(frozen=True, kw_only=True)
class Stack:
    """Images of (items, height, width, channels), on the device, and what each must meet."""

    pixels: Array
    counted: Array | None
    domain: Domain
    aim: Aim
    thorough: bool
    lapped: bool | None = None
    """None leaves it to each image."""

    @property
    def samples(self) -> int:
        """In each image."""
        return math.prod(self.pixels.shape[1:])

    def take(self, items: NDArray[np.intp] | slice) -> "Stack":
        if not isinstance(items, slice) and len(items) == len(self.pixels):
            return self
        return replace(
            self,
            pixels=take(self.pixels, items),
            counted=None if self.counted is None else take(self.counted, items),
            domain=self.domain.take(items),
            aim=self.aim.take(items),
        )


@dataclass(frozen=True, kw_only=True)
class Image:
    data: bytes
    """A header and a stream."""
    decoded: Array
    predicted_error: float
    """Squared, in the samples' own units."""
    facts: Facts

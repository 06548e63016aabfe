"""Which samples of a batch count towards its error, and what range they span."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import holes
from eigenpress.codec.alpha import without_alpha
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.picture import Picture

_FRAME = (-3, -2, -1)
# Outside these, float64 drops whole numbers' last bits, or cannot hold squared errors.
_LARGEST_WHOLE = 2**53
_FLOAT_SPREAD = (1e-100, 1e100)


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Pixels and masks are (images, frames, height, width, channels), on the pixels' device."""

    pixels: Array
    colour: Array
    """A copy if there is alpha, else `pixels`."""
    alpha: Array | None
    nodata: Any
    """The declared no-data value as a sample, or None."""
    valid: Array | None
    """False at NaN, infinities and no-data; None if there are none."""
    counted: Array | None
    """False there and under full transparency too; None if all samples count."""
    low: NDArray[Any]
    high: NDArray[Any]
    count: NDArray[Any]
    """Like `low` and `high`, of counted samples, on the host: (images, frames)."""

    def bounds(self, image: int) -> tuple[Any, Any]:
        """The lowest and highest value that a counted sample may decode to."""
        if not self.count[image].any():
            return 0, 0
        return self.low[image].min().item(), self.high[image].max().item()

    def peaks(self, image: int, by_frame: bool) -> list[float]:
        """The peak that each frame's PSNR is taken against."""
        frames = self.count.shape[1]
        if self.colour.dtype.itemsize == 1:
            return [255.0] * frames
        own = zip(self.low[image].tolist(), self.high[image].tolist(), strict=True)
        spans = own if by_frame else [self.bounds(image)] * frames
        return [float(max(0, min(high - low, np.finfo(float).max))) for low, high in spans]

    def suits_arithmetic(self, image: int) -> bool:
        """Whether there is anything to code, in a range that the lossy methods can work in."""
        low, high = self.bounds(image)
        if not self.count[image].any():
            return False
        if self.colour.dtype.kind != "f":
            return bool(max(-low, high) <= _LARGEST_WHOLE)
        smallest, largest = _FLOAT_SPREAD
        return bool(max(-low, high) <= largest and not 0 < high - low < smallest)


def find_counted(pixels: Array, like: Picture, keep_hidden: bool = False) -> tuple[Array, ...]:
    """The colour channels, where they are valid, and where they count; a mask may be None."""
    colour = without_alpha(pixels) if like.has_alpha else pixels
    counted = valid = holes.find_valid(colour, holes.nodata_sample(like.nodata, pixels.dtype))
    if like.has_alpha and not keep_hidden:
        visible = pixels[..., -1:] != 0
        counted = visible if valid is None else valid & visible
    return colour, valid, counted


def survey(pixels: Array, like: Picture, keep_hidden: bool) -> Survey:
    """Look over a stack of pictures that all have the mode and no-data value of `like`."""
    xp, frame_size = namespace_of(pixels), math.prod(pixels.shape[2:4])
    colour, valid, counted = find_counted(pixels, like, keep_hidden)
    frame_size *= colour.shape[-1]
    count = np.full(pixels.shape[:2], frame_size)
    if counted is not None:
        count = to_host(counted.sum(_FRAME)) * (colour.shape[-1] // counted.shape[-1])
        if (count == frame_size).all():
            valid = counted = None

    nodata = holes.nodata_sample(like.nodata, pixels.dtype)
    kind: Any = np.finfo(pixels.dtype) if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype)
    lowest, highest = pixels.dtype.type(kind.min), pixels.dtype.type(kind.max)
    if pixels.dtype.itemsize == 1 and nodata is None:
        low, high = np.full(count.shape, lowest), np.full(count.shape, highest)
    else:
        low = (colour if counted is None else xp.where(counted, colour, highest)).min(_FRAME)
        high = (colour if counted is None else xp.where(counted, colour, lowest)).max(_FRAME)
        low, high = to_host(xp.stack([low, high]))
    return Survey(
        pixels=pixels,
        colour=colour,
        alpha=pixels[..., -1:] if like.has_alpha else None,
        nodata=nodata,
        valid=valid,
        counted=counted,
        low=low,
        high=high,
        count=count,
    )

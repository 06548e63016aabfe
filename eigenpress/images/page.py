"""What a reader hands back: pixels as stored, and metadata as found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.picture import Mode, Picture

PLAIN_MODES: dict[int, Mode] = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


@dataclass(kw_only=True)
class Tags:
    exif: bytes | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None
    text: dict[str, str] = field(default_factory=dict)
    orientation: int | None = None
    """Set where the container decides it, and EXIF only repeats it."""
    kept: dict[str, Any] = field(default_factory=dict)
    """Entries for `Picture.metadata` that always reach the reconstruction."""
    lost: list[str] = field(default_factory=list)
    """What the file holds that no option keeps."""

    def set_resolution(self, x: float, y: float, units_per_inch: float | None) -> None:
        """Record pixels per unit. With no unit they give only the pixels' shape."""
        if 0 < x < 1e12 and 0 < y < 1e12 and (units_per_inch or not x == y == 1):
            x, y = (float(f"{value * (units_per_inch or 1):.9g}") for value in (x, y))
            self.kept["resolution"] = [x, y, "inch" if units_per_inch else "none"]


@dataclass(frozen=True)
class Page:
    picture: Picture
    tags: Tags = field(default_factory=Tags)


def still(
    pixels: NDArray[Any], mode: Mode | None = None, bit_depth: int | None = None, **rest: Any
) -> Picture:
    """A picture of one (H, W) or (H, W, C) frame, by default in the usual mode for its channels."""
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    pixels = pixels[None, :, :, None] if pixels.ndim == 2 else pixels[None]
    return Picture(
        pixels=pixels,
        mode=mode or PLAIN_MODES.get(pixels.shape[-1], "bands"),
        bit_depth=bit_depth or 8 * pixels.itemsize,
        **rest,
    )


def full_scale(dtype: np.dtype[Any], bit_depth: int) -> float:
    """The value of white, and of opaque."""
    return 1.0 if dtype.kind == "f" else (1 << (bit_depth - (dtype.kind == "i"))) - 1


def unpremultiplied(pixels: NDArray[Any], opaque: float) -> NDArray[Any]:
    result = pixels.copy()
    alpha = pixels[..., -1]
    partly = (alpha > 0) & (alpha < opaque)
    colour = pixels[partly][:, :-1] * (opaque / alpha[partly].astype(np.float64))[:, None]
    result[partly, :-1] = colour if pixels.dtype.kind == "f" else np.rint(colour).clip(0, opaque)
    return result

"""Samples of any type, depth and channel count, as 8-bit colour for a screen."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigenpress.codec.holes import nodata_sample
from eigenpress.picture import Picture

Samples = NDArray[Any]

# Leaving out the extremes stops one hot pixel from turning the rest of the picture black.
_STRETCH_SHARES = (0.005, 0.995)


@dataclass(frozen=True)
class Display:
    """One mapping to the screen, shared by before and after so that they can be compared."""

    picture: Picture
    channels: list[int]
    low: Samples
    high: Samples
    note: str | None
    """How the view differs from the stored values, in words."""

    @classmethod
    def fit(cls, picture: Picture, sample: Samples) -> Self:
        """Choose channels and a range from `sample`, a thinned (height, width, channels) frame."""
        count = colour_channels(picture)
        as_bands = picture.mode.startswith("bands") and count > 1
        channels = [count * sixths // 6 for sixths in (5, 3, 1)] if as_bands else [*range(count)]
        white = _white(picture)
        nominal = cls(picture, channels, np.array(0.0), np.array(white), None)
        if picture.mode.startswith("CMYK") or (sample.dtype == np.uint8 and not as_bands):
            return nominal
        shown = sample[..., channels]
        valid = counted(picture, sample)[..., channels]
        if as_bands:
            low, high = np.transpose([_range(shown[..., i][valid[..., i]]) for i in range(3)])
            red, green, blue = (channel + 1 for channel in channels)
            note = f"Bands {red}, {green} and {blue} of {count} as red, green and blue, stretched."
            return cls(picture, channels, low, high, note)
        low, high = _range(shown[valid])
        if count == 3 and low >= 0 and white / 2 < high <= white:
            return nominal
        note = f"Contrast stretched: black is {low:.6g} and white is {high:.6g}."
        return cls(picture, channels, np.array(low), np.array(high), note)

    def render(self, samples: Samples) -> Image.Image:
        """An RGB or RGBA image. Places with no value are transparent."""
        picture = self.picture
        plain = picture.mode in ("1", "L", "LA", "RGB", "RGBA") and picture.nodata is None
        if plain and samples.dtype == np.uint8 and self.high == 255:
            image = Image.fromarray(samples[..., 0] if samples.shape[-1] == 1 else samples)
            return image.convert("RGBA" if picture.has_alpha else "RGB")
        levels = _levels(samples[..., self.channels], self.low, self.high)
        if picture.mode.startswith("CMYK"):
            levels = (1 - levels[..., :3]) * (1 - levels[..., 3:])
        rgba = np.empty((*samples.shape[:2], 4), np.float32)
        rgba[..., :3] = levels
        rgba[..., 3] = counted(picture, samples)[..., self.channels].any(axis=-1)
        if picture.has_alpha:
            rgba[..., 3] *= _levels(samples[..., -1], np.array(0.0), np.array(_white(picture)))
        return Image.fromarray((rgba * 255 + 0.5).astype(np.uint8))


def colour_channels(picture: Picture) -> int:
    return int(picture.pixels.shape[-1]) - picture.has_alpha


def counted(picture: Picture, samples: Samples) -> NDArray[np.bool_]:
    """Which colour samples hold a value that can be seen."""
    colour = samples[..., : colour_channels(picture)]
    valid: NDArray[np.bool_] = np.isfinite(colour)
    if (nodata := nodata_sample(picture.nodata, samples.dtype)) is not None:
        valid &= colour != nodata
    if picture.has_alpha:
        valid &= samples[..., -1:] != 0
    return valid


def _white(picture: Picture) -> float:
    dtype = picture.pixels.dtype
    if dtype.kind == "f":
        return 1.0
    if dtype == np.uint8:
        return 255.0
    return float(min(2**picture.bit_depth - 1, np.iinfo(dtype).max))


def _range(values: Samples) -> tuple[float, float]:
    if not values.size:
        return 0.0, 1.0
    ordered = np.sort(values, axis=None)
    low, high = (float(ordered[round(share * (values.size - 1))]) for share in _STRETCH_SHARES)
    return (low, high) if low < high else (float(ordered[0]), float(ordered[-1]))


def _levels(values: Samples, low: Samples, high: Samples) -> Samples:
    """`values` from 0 at `low` to 1 at `high`. A constant image is mid-grey."""
    with np.errstate(all="ignore"):
        levels: Samples = np.nan_to_num((values.astype(np.float64) - low) / (high - low), nan=0.5)
    return levels.clip(0, 1)

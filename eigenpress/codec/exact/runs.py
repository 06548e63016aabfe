"""The colours of an 8-bit image, found from its runs of equal pixels, which in graphics are few."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Runs:
    """Runs go on from the end of one row to the start of the next."""

    colours: NDArray[np.uint8]
    """(distinct colours, channels)."""
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]
    colour_of: NDArray[np.intp]

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> "Runs":
        """For (height, width, channels), with up to four channels."""
        words = _as_words(pixels)
        starts = np.flatnonzero(np.concatenate([[True], words[1:] != words[:-1]]))
        words, colour_of = np.unique(words[starts], return_inverse=True)
        colours = words.view(np.uint8).reshape(-1, 4)[:, : pixels.shape[-1]]
        return cls(colours, starts, np.diff(starts, append=pixels[..., 0].size), colour_of)

    def painted(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """The pixels in a row, with `values[n]` wherever colour n was."""
        return np.repeat(values.astype(np.uint8).take(self.colour_of, axis=0), self.lengths, axis=0)


def _as_words(pixels: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Each pixel as one number, which compares far faster than its channels do."""
    channels = pixels.shape[-1]
    padded = np.concatenate([pixels.ravel(), np.zeros(4, np.uint8)])
    overlapping = np.ndarray(pixels.size // channels, "<u4", padded, strides=channels)
    return np.asarray(overlapping & 256**channels - 1, "<u4")

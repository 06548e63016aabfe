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
        channels = pixels.shape[-1]
        flat = pixels.reshape(-1, channels)
        changes = np.zeros(len(flat), bool)
        changes[0] = True
        for channel in flat.T:
            changes[1:] |= channel[1:] != channel[:-1]
        starts = np.flatnonzero(changes)
        padded = np.zeros((len(starts), 4), np.uint8)
        padded[:, :channels] = flat[starts]
        words, colour_of = np.unique(padded.view("<u4")[:, 0], return_inverse=True)
        colours = words.view(np.uint8).reshape(-1, 4)[:, :channels]
        return cls(colours, starts, np.diff(starts, append=len(flat)), colour_of)

    def painted(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """The pixels in a row, with `values[n]` wherever colour n was."""
        return np.repeat(values.astype(np.uint8)[self.colour_of], self.lengths, axis=0)

"""What a report says of how an image was coded."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.forecast import STEPS
from eigenpress.codec.patch.header import Header
from eigenpress.codec.patch.outlook import Outlook

_SHOWN_PAST_THE_CUT = 48
_CURVE = range(-12, 13, 2)


@dataclass(frozen=True)
class Facts:
    """Squared errors and singular values are in working numbers."""

    header: Header
    outlook: Outlook
    item: int
    patch_ranks: NDArray[Any]
    """For each plane, how many components it keeps in 16×16 samples, on average."""

    @property
    def ranks(self) -> list[int]:
        if self.outlook.scatter is not None:
            return [self.header.axes.planes]
        return [round(rank) for rank in self.patch_ranks.tolist()]

    @property
    def spectrum(self) -> NDArray[Any]:
        return np.asarray(self.outlook.spectra[self.item, : self.ranks[0] + _SHOWN_PAST_THE_CUT])

    @property
    def energy(self) -> float:
        """About the mean: the error that is left when nothing is kept."""
        return float(self.outlook.whole.errors[self.item, -1])

    def curve(self, size: int, rmse: float) -> list[tuple[float, float]]:
        """From coarser steps to finer, scaled to pass through the real result."""
        middle, whole = int(STEPS.searchsorted(self.header.step)), self.outlook.whole
        places = [min(max(middle - away, 0), len(STEPS) - 1) for away in _CURVE]
        bits, errors = (
            (each[self.item, places] + 1e-9).tolist() for each in (whole.bits, whole.errors)
        )
        at_bits, at_error = bits[len(places) // 2], errors[len(places) // 2]
        return [
            (size * b / at_bits, rmse * math.sqrt(e / at_error))
            for b, e in zip(bits, errors, strict=True)
        ]

"""What a report says of how an image was coded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.forecast import STEPS
from eigenpress.codec.patch.header import Header
from eigenpress.codec.patch.planning import Outlook

_SHOWN_PAST_THE_CUT = 48
_CURVE = np.arange(-12, 13, 2)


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

    def curve(self, size: int, squared_error: float) -> NDArray[Any]:
        """Bytes and squared errors from coarser steps to finer, through the real result."""
        places = np.clip(np.searchsorted(STEPS, self.header.step) - _CURVE, 0, len(STEPS) - 1)
        whole = self.outlook.whole
        figures = (
            np.stack([whole.bits[self.item, places], whole.errors[self.item, places]], 1) + 1e-9
        )
        return np.asarray(figures / figures[len(places) // 2] * (size, squared_error))

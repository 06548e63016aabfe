"""One plan for each of several runs of frames, carried out together on the device."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.method import Layout
from eigenpress.codec.plane.model import Plan
from eigenpress.codec.plane.payload import write_frames
from eigenpress.codec.plane.spectra import Spectra
from eigenpress.kernels.device import Array, namespace_of, rows_of
from eigenpress.kernels.factors import quantise, reconstruct


class Attempt:
    """`plans[n]` is for the nth run of `run` frames, counting through the whole batch."""

    def __init__(
        self, spectra: Spectra, layouts: Sequence[Layout], plans: dict[int, Plan], run: int
    ) -> None:
        self.plans, self._layouts = plans, layouts
        self.frames = _runs(list(plans), run)
        planes = _runs(self.frames, layouts[0].channels)
        ranks = np.concatenate([plan.ranks for plan in plans.values()])
        steps = np.repeat([plan.step for plan in plans.values()], len(planes) // len(plans))
        left, right = (
            rows_of(s[:, : ranks.max() + 1], planes) for s in (spectra.left, spectra.right)
        )
        self._factors, added = quantise(left, spectra.values[planes], right, ranks, steps)
        self.added_errors = added.reshape(len(self.frames), -1).sum(axis=1)

    @cached_property
    def records(self) -> list[bytes]:
        return write_frames(self._factors, self._layouts[0].channels)

    @cached_property
    def decoded(self) -> Array:
        first = self._layouts[0]
        shape = (len(self.frames), first.height, first.width, first.channels)
        out = namespace_of(self._factors.left).empty(shape, first.dtype)
        bounds = np.array([(each.low, each.high) for each in self._layouts], np.float64)
        reconstruct(self._factors, bounds[self.frames // first.frames], out)
        return out


def _runs(numbers: Any, length: int) -> NDArray[Any]:
    return np.ravel(np.asarray(numbers)[:, None] * length + np.arange(length))

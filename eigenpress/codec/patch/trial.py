"""Some images quantised at one step each. Pixels and bytes are made when they are needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.domain import take
from eigenpress.codec.patch.forecast import after_rounding
from eigenpress.codec.patch.header import Header, rebuilt
from eigenpress.codec.patch.stack import Stack
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.metrics import error_sums
from eigenpress.kernels.patch.coding import Coding, write_levels
from eigenpress.kernels.patch.geometry import CELLS
from eigenpress.kernels.patch.levels import Levels


@dataclass(frozen=True)
class Trial:
    stack: Stack
    headers: list[Header]
    levels: Levels
    predicted: NDArray[Any]
    """(2, items): squared errors in working numbers, and rough bits."""

    def take(self, rows: NDArray[np.intp]) -> "Trial":
        """With whatever has been made for these rows already."""
        if len(rows) == len(self.headers):
            return self
        levels = self.levels.take(namespace_of(self.levels.values).asarray(rows))
        headers = [self.headers[row] for row in rows]
        some = Trial(self.stack.take(rows), headers, levels, self.predicted[:, rows])
        if "decoded" in vars(self):
            vars(some)["decoded"] = take(self.decoded, rows)
        if "data" in vars(self):
            vars(some)["data"] = [self.data[row] for row in rows]
        return some

    @cached_property
    def decoded(self) -> Array:
        return rebuilt(self.headers, self.levels, self._coding.grid, self.stack.domain)

    @cached_property
    def data(self) -> list[bytes]:
        streams = write_levels(self.levels, self._coding)
        return [h.to_bytes() + stream for h, stream in zip(self.headers, streams, strict=True)]

    def figures(self) -> NDArray[Any]:
        """What the aim limits, measured."""
        stack = self.stack
        if stack.aim.kind == "bytes":
            return np.array([len(each) for each in self.data], float)
        return np.asarray(
            error_sums(stack.pixels, self.decoded, stack.counted).squared_error.sum(1)
        )

    def predicted_errors(self) -> NDArray[Any]:
        """Squared, in the samples' own units."""
        domain, samples = self.stack.domain, self.stack.samples
        errors = self.predicted[0] * domain.scales**2
        return np.asarray(samples * after_rounding(errors / samples) if domain.is_whole else errors)

    def patch_ranks(self) -> NDArray[Any]:
        """(items, planes): how many components 16×16 samples keep, on average."""
        ranks = self.levels.ranks.reshape(len(self.headers), -1, self._coding.grid.planes * CELLS)
        sums = to_host(ranks.sum(1, dtype=np.int64)).reshape(len(ranks), -1, CELLS).sum(2)
        return np.asarray(sums / (4 * ranks.shape[1]))

    @property
    def _coding(self) -> Coding:
        return self.headers[0].coding(*self.stack.pixels.shape[1:3])

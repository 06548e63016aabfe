"""The leading singular triplets of every plane of a batch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.factors import neighbour_correlation
from eigenpress.kernels.gram import transposed
from eigenpress.kernels.triplets import leading_triplets


@dataclass(frozen=True)
class Spectra:
    """The vectors stay on the device. What decides ranks and steps is on the host."""

    left: Array
    """(planes, known, height)"""
    right: Array
    """(planes, known, width)"""
    values: NDArray[Any]
    """(planes, known)"""
    tails: NDArray[Any]
    """Each plane's squared error past its known components."""
    correlations: NDArray[Any]
    """(2, planes, known): how smooth the left and right vectors are."""
    peaks: NDArray[Any]
    """For each plane, the largest entry of any vector times its singular value."""

    @classmethod
    def of(cls, planes: Array, rank: int, tolerance: float) -> Self:
        xp = namespace_of(planes)
        u, s, right, error = leading_triplets(planes, rank, tolerance)
        left = xp.ascontiguousarray(transposed(u))
        peaks = xp.maximum(xp.abs(left).max(axis=-1), xp.abs(right).max(axis=-1))
        figures = [s, xp.broadcast_to(error[:, None], s.shape), peaks]
        figures += map(neighbour_correlation, (left, right))
        values, errors, peaks, *correlations = to_host(xp.stack(figures))
        tails, peaks = errors[:, 0] ** 2, (values * peaks).max(axis=1)
        return cls(left, right, values, tails, np.array(correlations), peaks)

    @property
    def sides(self) -> tuple[int, int]:
        return self.left.shape[2], self.right.shape[2]

"""Subspace iteration: the leading singular vectors of large matrices, from batched products.

The cost is in passes over the matrix. From `first_guess` a photo needs two or three, where a
random start needs seven or eight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.gram import gram_of, orthonormal_rows, transposed
from eigenpress.kernels.sketch import first_guess

# A flat spectrum under a tiny tolerance converges so slowly that there has to be an end.
_MOST_PASSES = 200
# Gains shrink by about this much a pass. It stands in until there are two gains to compare.
_USUAL_RATE = 0.4
_CAUTION = 1.2


class Projection(NamedTuple):
    """`rows = basis @ A`, or `basis @ Aᵀ` if `is_transposed`, for orthonormal rows `basis`."""

    basis: Array
    rows: Array
    gram: Array
    is_transposed: bool


def subspace_size(rank: int) -> int:
    """The spare vectors speed up the convergence of the last wanted ones."""
    return rank + max(8, rank // 4)


def project(stack: Array, rank: int, energy: NDArray[Any], tolerance: float) -> Projection:
    """Project (count, m, n) matrices, whose squares sum to `energy`, onto their leading vectors.

    It stops when the error at `rank` is estimated to be within `tolerance` of the optimum.
    """
    xp = namespace_of(stack)
    progress = _Progress(rank, energy, tolerance, rounding=16 * float(np.finfo(stack.dtype).eps))
    # In float32 a Gram matrix would lose singular values below 3e-4 of the largest.
    wide = first_guess(stack, subspace_size(rank)).astype(np.float64, copy=False)
    gram = gram_of(wide)
    is_transposed = False
    for _ in range(_MOST_PASSES):
        stack, is_transposed = transposed(stack), not is_transposed
        basis = orthonormal_rows(wide, gram).astype(stack.dtype, copy=False)
        rows = basis @ stack
        wide = rows.astype(np.float64, copy=False)
        gram = gram_of(wide)
        if progress.is_enough(to_host(xp.linalg.eigvalsh(gram))):
            break
    return Projection(basis, rows, gram, is_transposed)


class _Progress:
    """Estimates what more passes would gain, from what the last two gained."""

    def __init__(self, rank: int, energy: NDArray[Any], tolerance: float, rounding: float) -> None:
        self._rank, self._energy = rank, energy
        self._tolerance, self._rounding = tolerance, rounding
        self._kept: NDArray[Any] | None = None
        self._gain: NDArray[Any] | None = None

    def is_enough(self, rising_energies: NDArray[Any]) -> bool:
        spare, kept = rising_energies[:, : -self._rank], rising_energies[:, -self._rank :]
        before, self._kept = self._kept, kept
        if before is None:
            return False
        # Taken value by value, so that rounding in the largest cannot hide the others' gains.
        gain = np.maximum(kept * (1 - self._rounding) - before, 0).sum(axis=1)
        earlier, self._gain = self._gain, gain
        rate: Any = _USUAL_RATE
        if earlier is not None:
            # The root, because convergence slows as the easy directions are used up.
            rate = np.sqrt(gain / np.maximum(earlier, 1e-300)).clip(0.3, 0.8)
        to_come = _CAUTION * gain * rate / (1 - rate)
        dropped = self._energy * (1 - self._rounding) - kept.sum(axis=1)
        dropped = np.maximum(dropped, spare.sum(axis=1))
        # Where noise makes up the error, any subspace comes close, so judge the values too.
        scale = np.minimum(dropped, 4 * self._rank * kept[:, 0])
        return bool((to_come <= 2 * self._tolerance * scale + 1e-14 * self._energy).all())

"""Subspace iteration: the leading singular vectors of large matrices, from batched products.

The cost is in passes over the matrix. From `first_guess` a photo needs two or three, where a
random start needs seven or eight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, to_host
from eigenpress.kernels.gram import RowSVD, orthonormal_rows, transposed
from eigenpress.kernels.sketch import first_guess

# A flat spectrum under a tiny tolerance converges so slowly that there has to be an end.
_MOST_PASSES = 200
# With this factor on the estimate, no training photo ended above 90% of its tolerance.
_CAUTION = 0.66


class Projection(NamedTuple):
    """`inner` is the SVD of `basis @ A`, or of `basis @ Aᵀ` if `is_transposed`."""

    basis: Array
    inner: RowSVD
    is_transposed: bool


def subspace_size(rank: int) -> int:
    """The spare vectors speed up the convergence of the last wanted ones."""
    return rank + max(8, rank // 4)


def project(stack: Array, rank: int, energy: NDArray[Any], tolerance: float) -> Projection:
    """Project (count, m, n) matrices, whose squares sum to `energy`, onto their leading vectors.

    It stops when the error at `rank` is estimated to be within `tolerance` of the optimum.
    """
    size, sure_share = subspace_size(rank), 1 - 16 * float(np.finfo(stack.dtype).eps)
    guess = first_guess(stack, size).astype(np.float64, copy=False)
    basis = orthonormal_rows(guess).astype(stack.dtype, copy=False)
    # A basis is close to singular vectors, so the rows that it gives are close to orthogonal.
    # That is why their Gram matrix keeps the small singular values, even in float32.
    inner = RowSVD.of(_projected(stack, basis, True))
    squares, is_transposed = to_host(inner.squares), True
    for _ in range(_MOST_PASSES):
        basis, is_transposed = inner.right_vectors(size), not is_transposed
        inner = RowSVD.of(_projected(stack, basis, is_transposed))
        before, squares = squares, to_host(inner.squares)
        to_come = _gain_to_come(before[:, :rank], squares * sure_share)
        allowed = 2 * tolerance * _yardstick(squares, rank, energy * sure_share) + 1e-14 * energy
        if (_CAUTION * to_come <= allowed).all():
            break
    return Projection(basis, inner, is_transposed)


def _projected(stack: Array, basis: Array, is_transposed: bool) -> Array:
    """BLAS is quicker when the large matrix is not the transposed one."""
    return transposed(stack @ transposed(basis)) if is_transposed else basis @ stack


def _gain_to_come(before: NDArray[Any], now: NDArray[Any]) -> Any:
    """Each pass leaves about the share σ(a late spare) / σ of what a singular value still lacks."""
    rank = before.shape[1]
    kept, late = now[:, :rank], now[:, (rank + 3 * now.shape[1]) // 4, None]
    rates = np.minimum(np.sqrt(late / (kept + 1e-300)), 0.9)
    return (np.maximum(kept - before, 0) * rates / (1 - rates)).sum(axis=1)


def _yardstick(squares: NDArray[Any], rank: int, energy: NDArray[Any]) -> Any:
    """The squared error, or less where it is mostly noise and any subspace would come close."""
    dropped = np.maximum(energy - squares[:, :rank].sum(axis=1), squares[:, rank:].sum(axis=1))
    return np.minimum(dropped, 4 * rank * squares[:, rank - 1])

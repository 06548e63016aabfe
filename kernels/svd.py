"""The batched truncated singular value decomposition."""

from numbers import Real
from typing import Any

import numpy as np

from eigenpress.errors import OptionError
from eigenpress.kernels.arguments import count_up_to, real_array
from eigenpress.kernels.device import Array, namespace_of, redo
from eigenpress.kernels.gram import leading_signs, principal_axes, transposed
from eigenpress.kernels.subspace import subspace_size
from eigenpress.kernels.triplets import TruncatedSVD, distance, is_solved_directly, leading_triplets

__all__ = ["TruncatedSVD", "principal_axes", "truncated_svd"]

# By item size: the σ/σ₁ below which vectors from a Gram matrix are no longer orthonormal.
_GRAM_RESOLUTION = {4: 1e-5, 8: 1e-3}
_HOUSEHOLDER_ROUNDS = 6


def truncated_svd(stack: Any, rank: int, *, tolerance: float = 0.005) -> TruncatedSVD:
    """The best approximation of rank `rank` to each matrix in a (..., m, n) numpy or CuPy array.

    Large matrices at a low rank are solved by iteration, until the error is estimated to be within
    the share `tolerance` of the least possible. `tolerance=0` always solves them directly.
    """
    array = real_array(stack, "stack", "(..., m, n)")
    *outer, height, width = array.shape
    rank = count_up_to(rank, min(height, width), "rank", f"the shorter side of {height}×{width}")
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < 1:
        raise OptionError(f"tolerance must be at least 0 and below 1, not {tolerance!r}")
    flat = array.reshape(-1, height, width)
    u, s, vt, error = found = leading_triplets(flat, rank, tolerance)

    is_direct = is_solved_directly(height, width, rank, tolerance)
    redo(
        found,
        where=s[:, -1] <= s[:, 0] * _GRAM_RESOLUTION[s.dtype.itemsize],
        solve=lambda weak: _by_householder(flat[weak], rank, None if is_direct else vt[weak]),
    )
    signs = leading_signs(vt)
    vt *= signs
    u *= transposed(signs)
    return TruncatedSVD(*(part.reshape((*outer, *part.shape[1:])) for part in (u, s, vt, error)))


def _by_householder(stack: Array, rank: int, guess: Array | None) -> TruncatedSVD:
    """The slow, sure way, for matrices that are close to a lower rank than was asked for."""
    xp = namespace_of(stack)
    peak = xp.abs(stack.astype(np.float64)).max(axis=(1, 2), keepdims=True)
    stack = stack / xp.where(peak > 0, peak, 1)
    if guess is None:
        u, s, vt = xp.linalg.svd(stack, full_matrices=False)
    else:
        spare = (len(stack), subspace_size(rank) - rank, stack.shape[2])
        noise = xp.asarray(np.random.default_rng(0).standard_normal(spare))
        right = transposed(xp.concatenate([guess.astype(np.float64), noise], axis=1))
        for _ in range(_HOUSEHOLDER_ROUNDS):
            left = xp.linalg.qr(stack @ right)[0]
            right, core = xp.linalg.qr(transposed(stack) @ left)
        u, s, vt = xp.linalg.svd(transposed(core))
        u, vt = left @ u, vt @ transposed(right)
    u, s, vt = u[..., :rank], s[:, :rank], vt[:, :rank]
    return TruncatedSVD(u, s * peak[:, 0], vt, distance(stack, u, s, vt) * peak[:, 0, 0])

"""The batched truncated singular value decomposition, with the solver chosen by shape."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eigenpress.errors import OptionError
from eigenpress.kernels.arguments import count_up_to, not_finite, real_array, working_type
from eigenpress.kernels.device import Array, namespace_of, redo, to_host
from eigenpress.kernels.gram import (
    RowSVD,
    leading_signs,
    principal_axes,
    row_energies,
    transposed,
)
from eigenpress.kernels.subspace import project, subspace_size

__all__ = [
    "TruncatedSVD",
    "is_solved_directly",
    "leading_triplets",
    "principal_axes",
    "truncated_svd",
]

# Up to here the exact answer takes about a millisecond.
_SHORT_SIDE = 128
# On a CPU, small matrices are taken about a cache's worth at a time.
_SAMPLES_IN_A_PIECE = 2**17
# Outside these sums of squares, products could overflow or vanish in float32.
_SAFE_ENERGIES = (1e-16, 1e24)
# By item size: the share of ‖A‖² below which ‖A‖² − Σσ² has lost too many digits.
_CANCELLATION = {4: 3e-4, 8: 1e-9}
# By item size: the σ/σ₁ below which vectors from a Gram matrix are no longer orthonormal.
_GRAM_RESOLUTION = {4: 1e-5, 8: 1e-3}


class TruncatedSVD(NamedTuple):
    """`u * s[..., None, :] @ vt` approximates the input, and `error` is the distance to it."""

    u: Array
    """(..., m, rank), with orthonormal columns."""
    s: Array
    """(..., rank), falling."""
    vt: Array
    """(..., rank, n), with orthonormal rows. Each row's largest entry is positive."""
    error: Array
    """(...): the Frobenius norm of what was dropped, in float64."""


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


def is_solved_directly(height: int, width: int, rank: int, tolerance: float) -> bool:
    return tolerance == 0 or min(height, width) <= max(_SHORT_SIDE, 3 * subspace_size(rank))


def leading_triplets(stack: Array, rank: int, tolerance: float) -> TruncatedSVD:
    """Like `truncated_svd` of (count, m, n), for a caller that needs only the product.

    Signs are not fixed, and vectors whose σ is negligible may not be orthonormal.
    """
    xp = namespace_of(stack)
    count, height, width = stack.shape
    dtype = working_type(stack.dtype)
    is_direct = is_solved_directly(height, width, rank, tolerance)
    if xp is not np:
        size = max(1, count)
    else:  # One by one, each matrix stays in the cache and makes only the passes that it needs.
        size = max(1, _SAMPLES_IN_A_PIECE // (height * width)) if is_direct else 1

    def solve(piece: Array) -> TruncatedSVD:
        if is_direct:
            return _at_a_safe_scale(piece.astype(np.float64, copy=False), rank, 0, dtype)
        return _at_a_safe_scale(piece.astype(dtype, order="C", copy=False), rank, tolerance, dtype)

    if count == size:
        return solve(stack)
    shapes = ((count, height, rank), (count, rank), (count, rank, width))
    found = TruncatedSVD._make([*(xp.empty(shape, dtype) for shape in shapes), xp.empty(count)])
    for start in range(0, count, size):
        for whole, part in zip(found, solve(stack[start : start + size]), strict=True):
            whole[start : start + size] = part
    return found


def _at_a_safe_scale(stack: Array, rank: int, tolerance: float, dtype: Any) -> TruncatedSVD:
    xp = namespace_of(stack)
    energy = _energy(stack)
    if ((energy > _SAFE_ENERGIES[0]) & (energy < _SAFE_ENERGIES[1])).all():
        return _solve(stack, rank, energy, tolerance, dtype)
    peak = xp.abs(stack).max(axis=(1, 2))
    if not xp.isfinite(peak).all():
        raise not_finite("the matrix")
    peak[...] = xp.where(peak > 0, peak, 1)
    stack = stack / peak[:, None, None]
    u, s, vt, error = _solve(stack, rank, _energy(stack), tolerance, dtype)
    return TruncatedSVD(u, (s * peak[:, None]).astype(dtype), vt, error * peak)


def _energy(stack: Array) -> Array:
    """Each matrix's sum of squares, on the host."""
    is_tall = stack.shape[1] > 8 * stack.shape[2]
    with np.errstate(over="ignore", invalid="ignore"):
        lines = row_energies(transposed(stack) if is_tall else stack)
        return to_host(lines.sum(axis=1, dtype=np.float64))


def _solve(stack: Array, rank: int, energy: Array, tolerance: float, dtype: Any) -> TruncatedSVD:
    xp = namespace_of(stack)
    if tolerance:
        basis, inner, is_transposed = project(stack, rank, energy, tolerance)
        near = inner.axes[:, :rank].astype(basis.dtype) @ basis
    else:
        is_transposed = stack.shape[1] > stack.shape[2]
        inner = RowSVD.of(transposed(stack) if is_transposed else stack)
        near = inner.axes[:, :rank].astype(dtype)
    squares, far = inner.squares[:, :rank], inner.right_vectors(rank)
    s = xp.sqrt(squares)
    left, right = (far, near) if is_transposed else (near, far)
    u, s, vt = (part.astype(dtype, copy=False) for part in (transposed(left), s, right))

    if rank == min(stack.shape[1:]):
        return TruncatedSVD(u, s, vt, xp.zeros(len(stack)))
    total = xp.asarray(energy)
    dropped = total - squares.sum(axis=1)
    error = xp.sqrt(xp.maximum(dropped, 0))
    redo(
        [error],
        where=dropped < total * _CANCELLATION[stack.dtype.itemsize],
        solve=lambda close: [_distance(stack[close], u[close], s[close], vt[close])],
    )
    return TruncatedSVD(u, s, vt, error)


def _distance(stack: Array, u: Array, s: Array, vt: Array) -> Array:
    residual = (u * s[:, None]) @ vt
    residual -= stack
    return namespace_of(stack).sqrt(row_energies(residual).sum(axis=1, dtype=np.float64))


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
        for _ in range(3):
            left = xp.linalg.qr(stack @ right)[0]
            right, core = xp.linalg.qr(transposed(stack) @ left)
        u, s, vt = xp.linalg.svd(transposed(core))
        u, vt = left @ u, vt @ transposed(right)
    u, s, vt = u[..., :rank], s[:, :rank], vt[:, :rank]
    return TruncatedSVD(u, s * peak[:, 0], vt, _distance(stack, u, s, vt) * peak[:, 0, 0])

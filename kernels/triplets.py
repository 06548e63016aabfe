"""The solvers behind `truncated_svd`, chosen by shape: a Gram matrix, or subspace iteration."""

from typing import Any, NamedTuple

import numpy as np

from eigenpress.kernels.arguments import not_finite, working_type
from eigenpress.kernels.device import Array, namespace_of, redo, to_host
from eigenpress.kernels.gram import RowSVD, row_energies, transposed
from eigenpress.kernels.subspace import project, subspace_size

# Up to here the exact answer takes about a millisecond.
_SHORT_SIDE = 128
# On a CPU, small matrices are taken about a cache's worth at a time.
_SAMPLES_IN_A_PIECE = 2**17
# Outside these sums of squares, products could overflow or vanish in float32.
_SAFE_ENERGIES = (1e-16, 1e24)
# By item size: the share of ‖A‖² below which ‖A‖² − Σσ² has lost too many digits.
_CANCELLATION = {4: 3e-4, 8: 1e-9}
# Iterating in float32 goes astray among singular values below this share of the largest.
_FLOAT32_REACH = 1e-5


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
        return _iterated(piece.astype(dtype, order="C", copy=False), rank, tolerance)

    if count == size:
        return solve(stack)
    shapes = ((count, height, rank), (count, rank), (count, rank, width))
    found = TruncatedSVD._make([*(xp.empty(shape, dtype) for shape in shapes), xp.empty(count)])
    for start in range(0, count, size):
        for whole, part in zip(found, solve(stack[start : start + size]), strict=True):
            whole[start : start + size] = part
    return found


def _iterated(stack: Array, rank: int, tolerance: float) -> TruncatedSVD:
    found = _at_a_safe_scale(stack, rank, tolerance, stack.dtype)
    if stack.dtype == np.float32:
        redo(
            found,
            where=found.s[:, -1] < found.s[:, 0] * _FLOAT32_REACH,
            solve=lambda faint: _iterated(stack[faint].astype(np.float64), rank, tolerance),
        )
    return found


def _at_a_safe_scale(stack: Array, rank: int, tolerance: float, dtype: Any) -> TruncatedSVD:
    xp = namespace_of(stack)
    energy = _energy(stack)
    if ((energy > _SAFE_ENERGIES[0]) & (energy < _SAFE_ENERGIES[1])).all():
        return _solve(stack, rank, energy, tolerance, dtype)
    peak = xp.abs(stack).max(axis=(1, 2))
    if not xp.isfinite(peak).all():
        raise not_finite("the matrix")
    peak = xp.where(peak > 0, peak, 1)
    stack = stack / peak[:, None, None]
    u, s, vt, error = _solve(stack, rank, _energy(stack), tolerance, dtype)
    return TruncatedSVD(u, (s * peak[:, None]).astype(dtype), vt, error * peak)


def _energy(stack: Array) -> Array:
    """Each matrix's sum of squares, on the host."""
    is_narrow = stack.shape[2] < min(32, stack.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        lines = row_energies(transposed(stack) if is_narrow else stack)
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
    # On flat data the rounding errors all lean one way. The first vector's length shows how far.
    lean = xp.abs(row_energies(far[:, 0].astype(np.float64)) - 1)
    redo(
        [error],
        where=dropped < total * xp.maximum(_CANCELLATION[stack.dtype.itemsize], 1000 * lean),
        solve=lambda close: [distance(stack[close], u[close], s[close], vt[close])],
    )
    return TruncatedSVD(u, s, vt, error)


def distance(stack: Array, u: Array, s: Array, vt: Array) -> Array:
    """The error, by reconstructing."""
    residual = (u * s[:, None]) @ vt
    residual -= stack
    return namespace_of(stack).sqrt(row_energies(residual).sum(axis=1, dtype=np.float64))

"""Gram matrices, and the small batched factorisations that are built on them."""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of

# Above the rounding in a float64 Gram matrix, so that Cholesky succeeds on dependent rows too.
_RELATIVE_SHIFT = 1e-13
_SHIFT_OF_A_ZERO_ROW = 1e-70


def transposed(stack: Array) -> Array:
    return stack.swapaxes(-1, -2)


def row_energies(rows: Array) -> Array:
    """Each row's sum of squares. As a product, it needs no array of the squares."""
    return (rows[..., None, :] @ rows[..., None])[..., 0, 0]


def gram_of(rows: Array) -> Array:
    """The inner products of (..., k, n) rows."""
    return rows @ transposed(rows)


def orthonormal_rows(rows: Array, gram: Array) -> Array:
    """Cholesky QR of (count, k, n) rows, given their Gram matrices in float64.

    A row that depends on the earlier ones comes out short or zero.
    """
    xp = namespace_of(rows)
    count, size, _ = gram.shape
    shifted = gram.copy()
    diagonal = shifted.reshape(count, -1)[:, :: size + 1]
    diagonal += diagonal * _RELATIVE_SHIFT + _SHIFT_OF_A_ZERO_ROW
    return xp.linalg.inv(xp.linalg.cholesky(shifted)).astype(rows.dtype, copy=False) @ rows


def leading_signs(rows: Array) -> Array:
    """For each row, the sign of its largest entry: (..., k, 1)."""
    xp = namespace_of(rows)
    is_negative = rows.max(axis=-1, keepdims=True) < -rows.min(axis=-1, keepdims=True)
    return xp.where(is_negative, np.int8(-1), np.int8(1))


def principal_axes(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues, falling, and the eigenvectors, as rows, of (..., n, n) Gram matrices.

    No eigenvalue is negative, and each vector's largest entry is positive.
    """
    xp = namespace_of(gram)
    values, columns = xp.linalg.eigh(gram)
    rows = xp.ascontiguousarray(transposed(columns)[..., ::-1, :])
    rows *= leading_signs(rows)
    return xp.maximum(values[..., ::-1], 0), rows

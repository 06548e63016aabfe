"""Gram matrices, and the small batched factorisations that are built on them."""

from typing import NamedTuple, Self

import numpy as np

from eigenpress.kernels.device import Array, namespace_of

# Above the rounding in a float64 Gram matrix, so that Cholesky succeeds on dependent rows too.
_RELATIVE_SHIFT = 1e-13
_SHIFT_OF_A_ZERO_ROW = 1e-70
# By item size: as shares of σ₁², and of the energy of the rows that cancel to give a vector.
_ROUNDING_IN_A_SQUARE = {4: (2e-11, 1e-4), 8: (1e-15, 1e-14)}


def transposed(stack: Array) -> Array:
    return stack.swapaxes(-1, -2)


def row_energies(rows: Array) -> Array:
    """Each row's sum of squares. As a product, it needs no array of the squares."""
    return (rows[..., None, :] @ rows[..., None])[..., 0, 0]


def gram_of(rows: Array) -> Array:
    """The inner products of (..., k, n) rows."""
    return rows @ transposed(rows)


def orthonormal_rows(rows: Array) -> Array:
    """Cholesky QR of (count, k, n) rows. One that depends on earlier ones comes out short."""
    xp = namespace_of(rows)
    count, size, _ = rows.shape
    gram = gram_of(rows.astype(np.float64, copy=False))
    diagonal = gram.reshape(count, -1)[:, :: size + 1]
    diagonal *= 1 + size * _RELATIVE_SHIFT
    diagonal += _SHIFT_OF_A_ZERO_ROW
    return xp.linalg.inv(xp.linalg.cholesky(gram)).astype(rows.dtype, copy=False) @ rows


class RowSVD(NamedTuple):
    """The SVD of (count, k, n) `rows`, from their Gram matrices. All is in falling order."""

    rows: Array
    squares: Array
    """(count, k): the squared singular values, in float64."""
    axes: Array
    """(count, k, k): the left vectors, as rows."""
    energies: Array
    """(count, k): each row's sum of squares."""

    @classmethod
    def of(cls, rows: Array) -> Self:
        gram = gram_of(rows).astype(np.float64, copy=False)
        return cls(rows, *_falling_eigenpairs(gram), gram.diagonal(axis1=1, axis2=2))

    def right_vectors(self, rank: int) -> Array:
        """Where σ cannot be told from 0, they are short: dividing would only magnify rounding."""
        xp, squares, axes = (
            namespace_of(self.rows),
            self.squares[:, :rank, None],
            self.axes[:, :rank],
        )
        of_largest, of_own_rows = _ROUNDING_IN_A_SQUARE[self.rows.itemsize]
        floor = squares[:, :1] * of_largest + _SHIFT_OF_A_ZERO_ROW
        floor = floor + of_own_rows * ((axes * axes) @ self.energies[..., None])
        weights = axes / xp.sqrt(xp.maximum(squares, floor))
        return weights.astype(self.rows.dtype, copy=False) @ self.rows


def leading_signs(rows: Array) -> Array:
    """For each row, the sign of its largest entry: (..., k, 1)."""
    xp = namespace_of(rows)
    is_negative = rows.max(axis=-1, keepdims=True) < -rows.min(axis=-1, keepdims=True)
    return xp.where(is_negative, np.int8(-1), np.int8(1))


def principal_axes(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues, falling, and the eigenvectors, as rows, of (..., n, n) Gram matrices.

    No eigenvalue is negative, and each vector's largest entry is positive.
    """
    values, rows = _falling_eigenpairs(gram)
    return values, namespace_of(gram).ascontiguousarray(rows * leading_signs(rows))


def _falling_eigenpairs(gram: Array) -> tuple[Array, Array]:
    xp = namespace_of(gram)
    values, columns = xp.linalg.eigh(gram)
    return xp.maximum(values[..., ::-1], 0), transposed(columns)[..., ::-1, :]

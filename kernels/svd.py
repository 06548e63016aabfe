"""The batched truncated singular value decomposition."""

from typing import NamedTuple

import numpy as np

from eigenpress.kernels.device import Array, namespace_of


class TruncatedSVD(NamedTuple):
    u: Array
    s: Array
    vt: Array
    error: Array


def truncated_svd(stack: Array, rank: int) -> TruncatedSVD:
    """The best rank-`rank` approximation of each matrix in a (..., m, n) stack."""
    xp = namespace_of(stack)
    u, s, vt = xp.linalg.svd(stack, full_matrices=False)
    error = xp.sqrt((s[..., rank:].astype(np.float64) ** 2).sum(-1))
    return TruncatedSVD(u[..., :rank], s[..., :rank], vt[..., :rank, :], error)


def principal_axes(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues, falling, and the eigenvectors, as rows, of (..., n, n) Gram matrices.

    No eigenvalue is negative, and each vector's largest entry is positive.
    """
    xp = namespace_of(gram)
    values, columns = xp.linalg.eigh(gram)
    rows = columns.swapaxes(-1, -2)[..., ::-1, :]
    largest = xp.take_along_axis(rows, xp.abs(rows).argmax(axis=-1)[..., None], axis=-1)
    return xp.maximum(values[..., ::-1], 0), xp.ascontiguousarray(rows * xp.sign(largest))

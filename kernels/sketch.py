"""A first guess at the leading right singular vectors, from a sketch with few rows.

The sketch has the means of runs of neighbouring rows, which hold nearly all that matters in an
image. What they cannot see (stripes, a small busy patch, a matrix that is no image) reaches the
sketch through a few more rows, each a sum, with random signs, of how far-apart rows differ from
their means.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.gram import gram_of, orthonormal_rows, transposed

# These were tuned for the time to a finished SVD of photos.
_RUNS_PER_VECTOR = 4
_WEIGHT_OF_SUMS = 0.5
_NOISE_IN_START = (0.05, 1.0)


def first_guess(stack: Array, size: int) -> Array:
    """(count, size, n) rows that roughly span the leading right vectors of (count, m, n)."""
    xp = namespace_of(stack)
    count, height, width = stack.shape
    depth = max(2, round(height / (_RUNS_PER_VECTOR * size)))
    runs, sums = height // depth, -(-size // depth) * depth
    signs, basis = map(xp.asarray, _fixed_parts(height // sums, runs, sums, size, stack.dtype))

    sketch = xp.empty((count, runs + sums, width), stack.dtype)
    means, details = sketch[:, :runs], sketch[:, runs:]
    in_runs = stack[:, : runs * depth].reshape(count, runs, depth, width)
    xp.matmul(xp.full((1, depth), depth**-0.5, stack.dtype), in_runs, out=means[:, :, None])
    xp.matmul(signs[:, None], _far_apart(stack, sums), out=details[:, :, None])
    signs_by_run = signs.reshape(-1, depth, signs.shape[1]) * depth**-0.5
    details -= (signs_by_run @ _far_apart(means, sums // depth)).reshape(details.shape)
    if left_over := height % sums:
        changes = stack[:, -left_over:] - stack[:, -left_over - 1 : -1]
        details[:, :left_over] += _WEIGHT_OF_SUMS * changes

    gram = gram_of(sketch)
    basis = orthonormal_rows(basis @ gram)
    turned = basis @ gram
    # A shift to the middle of the unwanted eigenvalues shrinks them all.
    turned -= turned[:, -1:] @ transposed(basis[:, -1:]) / 2 * basis
    return turned @ sketch


def _far_apart(stack: Array, groups: int) -> Array:
    """(count, groups, terms, n): group g has the rows g, g + groups, and so on."""
    count, height, width = stack.shape
    return stack[:, : height - height % groups].reshape(count, -1, groups, width).swapaxes(1, 2)


@lru_cache(maxsize=16)
def _fixed_parts(terms: int, runs: int, sums: int, size: int, dtype: Any) -> list[NDArray[Any]]:
    """The sums' signs, and noisy cosines to start from. The seed makes results repeat."""
    random = np.random.default_rng(0)
    signs = random.choice([-_WEIGHT_OF_SUMS, _WEIGHT_OF_SUMS], (sums, terms))
    start = random.normal(size=(size, runs + sums)) * np.repeat(_NOISE_IN_START, (runs, sums))
    start[:, :runs] += np.cos(np.outer(np.arange(size), np.arange(runs) + 0.5) * (np.pi / runs))
    return [signs.astype(dtype), start.astype(dtype)]

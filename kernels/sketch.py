"""A first guess at the leading right singular vectors, from a sketch with few rows.

The sketch has the means of runs of neighbouring rows, which hold nearly all that matters in an
image. What they cannot see (stripes, a small busy patch, a matrix that is no image) reaches the
sketch through a few more rows, each a sum of far-apart rows with random signs.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.gram import gram_of, orthonormal_rows

# These were tuned for the time to a finished SVD of photos.
_RUNS_PER_VECTOR = 4
_WEIGHT_OF_SUMS = 0.25
_NOISE_IN_START = 0.05
_STEPS = 2


def first_guess(stack: Array, size: int) -> Array:
    """(count, size, n) rows that roughly span the leading right vectors of (count, m, n)."""
    xp = namespace_of(stack)
    count, height, width = stack.shape
    # Passes over a larger matrix cost more, so it is worth a finer sketch.
    depth = max(2, round(height / (_RUNS_PER_VECTOR * size * (height / 512) ** 0.25)))
    runs = height // depth
    signs, basis = map(xp.asarray, _fixed_parts(height, runs, size, stack.dtype))

    in_runs = stack[:, : runs * depth].reshape(count, runs, depth, width)
    means = xp.full((1, depth), depth**-0.5, stack.dtype) @ in_runs
    far_apart = stack[:, : height - height % size].reshape(count, -1, size, width).swapaxes(1, 2)
    sums = signs[..., :-1] @ far_apart
    sums += signs[..., -1:] * stack[:, -size:, None]  # The rows that the reshaping left over.
    sketch = xp.concatenate([means, sums], axis=1)[:, :, 0]

    gram = gram_of(sketch)
    for _ in range(_STEPS):
        rows = basis @ gram
        basis = orthonormal_rows(rows, gram_of(rows.astype(np.float64, copy=False)))
    return basis @ sketch


@lru_cache(maxsize=16)
def _fixed_parts(height: int, runs: int, size: int, dtype: np.dtype[Any]) -> list[NDArray[Any]]:
    """The sums' signs, and noisy cosines to start from. The seed makes results repeat."""
    random = np.random.default_rng(0)
    signs = random.choice([-_WEIGHT_OF_SUMS, _WEIGHT_OF_SUMS], (size, 1, height // size + 1))
    start = random.normal(scale=_NOISE_IN_START, size=(size, runs + size))
    start[:, :runs] += np.cos(np.outer(np.arange(size), np.arange(runs) + 0.5) * (np.pi / runs))
    return [signs.astype(dtype), start.astype(dtype)]

"""Means and covariance matrices in one pass over the data, right even beside a large mean."""

import numpy as np

from eigenpress.kernels.arguments import working_type
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.gram import gram_of, transposed

_ROWS_IN_THE_SAMPLE = 64
# On a CPU, a block of about this size is still in the cache when it is multiplied.
_SAMPLES_IN_A_BLOCK = 2**18
_FEWEST_ROWS = 256
# Longer sums would lose too many of float32's digits.
_MOST_ROWS = 2**16


def mean_and_covariance(stack: Array) -> tuple[Array, Array]:
    """Of (count, observations, features), in float64, dividing by one less than the observations.

    Products are taken about a rough mean, so nothing large has to cancel afterwards.
    """
    xp = namespace_of(stack)
    count, rows, features = stack.shape
    dtype = working_type(stack.dtype)
    sample = stack[:, :: max(1, rows // _ROWS_IN_THE_SAMPLE)]
    origin = sample.mean(axis=1, dtype=np.float64, keepdims=True).astype(dtype)
    step = _MOST_ROWS
    if xp is np:
        step = min(
            step, max(_FEWEST_ROWS, 8 * features, _SAMPLES_IN_A_BLOCK // max(1, count * features))
        )
    ones = xp.ones((1, min(step, rows)), dtype)
    sums, products = xp.zeros((count, 1, features)), xp.zeros((count, features, features))
    buffer = xp.empty((count, ones.size, features), dtype)
    for top in range(0, rows, step):
        block = stack[:, top : top + step]
        block = xp.subtract(block, origin, out=buffer[:, : block.shape[1]])
        sums += ones[:, : block.shape[1]] @ block
        products += gram_of(transposed(block))
    products -= transposed(sums) * (sums / rows)
    return (origin + sums / rows)[:, 0], products / (rows - 1)


def centred(stack: Array) -> tuple[Array, Array]:
    """The float64 means of (count, observations, features), and a copy with them taken away."""
    mean = stack.mean(axis=1, dtype=np.float64, keepdims=True)
    rough = mean.astype(working_type(stack.dtype))
    copy = stack - rough
    copy -= copy.mean(axis=1, dtype=np.float64, keepdims=True).astype(copy.dtype)
    return mean[:, 0], copy

"""Make the general-purpose tables of the entropy coder. They are fitted to no images.

python -m training.family
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from eigenpress.kernels.entropy import codebook
from eigenpress.kernels.entropy.tokens import TOKEN_EDGES

SHAPES = (stats.norm(), stats.logistic(), stats.laplace(), stats.t(3))


def to_frequencies(shares: NDArray[Any]) -> NDArray[np.uint16]:
    """Whole frequencies of at least 1 that fill the slots, with the rest on the largest."""
    slots = 2**codebook.PRECISION
    frequencies = np.maximum(np.rint(shares / shares.sum() * slots), 1)
    frequencies[np.argmax(frequencies)] += slots - frequencies.sum()
    return frequencies.astype(np.uint16)


def token_shares(shape: Any, mean_magnitude: float) -> NDArray[Any]:
    """The tokens' shares when `shape` is scaled to round to the given mean magnitude."""
    middles = (TOKEN_EDGES[:-1] + TOKEN_EDGES[1:] - 1) / 2

    def shares(log_scale: float) -> NDArray[Any]:
        return -2 * np.diff(shape.sf(np.maximum(TOKEN_EDGES - 0.5, 0) / 2**log_scale))

    return shares(optimize.brentq(lambda s: shares(s) @ middles - mean_magnitude, -12, 24))


def main() -> None:
    steps = np.arange(codebook.FAMILY_SCALES) - codebook.FAMILY_SCALE_OF_ONE
    means = 2 ** (steps / codebook.FAMILY_SCALES_AN_OCTAVE)
    tables = [to_frequencies(token_shares(shape, mean)) for shape in SHAPES for mean in means]
    np.savez_compressed(codebook.FAMILY_FILE, frequencies=np.array(tables))


if __name__ == "__main__":
    main()

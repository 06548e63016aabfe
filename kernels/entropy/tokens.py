"""An integer is coded as a token for its magnitude, then a sign and low bits as they are."""

import numpy as np

from eigenpress.kernels.lanes import routine
from eigenpress.kernels.lanes.primitives import bit_length

TOKENS = 64
LITERAL_TOKENS = 16
"""Smaller magnitudes are their own token. Larger ones have two tokens an octave."""
MAGNITUDE_LIMIT = 2**28


@routine
def log_bin(number: int, fraction_bits: int) -> int:
    """Small numbers as they are, then 2**fraction_bits bins an octave."""
    shift = max(bit_length(number) - 1 - fraction_bits, 0)
    return (shift << fraction_bits) + (number >> shift)


@routine
def token_of(magnitude: int) -> int:
    if magnitude < LITERAL_TOKENS:
        return magnitude
    return log_bin(magnitude, 1) + 8


@routine
def low_bits_of(token: int) -> int:
    """How many plain bits follow a token that is not literal."""
    return (token >> 1) - 5


@routine
def least_magnitude_of(token: int) -> int:
    if token < LITERAL_TOKENS:
        return token
    return (2 + (token & 1)) << low_bits_of(token)


TOKEN_EDGES = np.array([least_magnitude_of(token) for token in range(TOKENS + 1)])
"""Token t stands for the magnitudes from edge t up to edge t + 1."""

"""The operations that the format defines to the last bit."""

import numpy as np


def log_bin(n, fraction_bits):
    """The format's `bin`."""
    shift = max(n.bit_length() - 1 - fraction_bits, 0)
    return (shift << fraction_bits) + (n >> shift)


def clamp(n, low, high):
    return max(low, min(n, high))


def fixed_point(whole_numbers, fraction_bits):
    return np.float32(whole_numbers / 2.0**fraction_bits)


def fma(a, b, c):
    """a·b + c for float32 arrays, rounded once."""
    exact = np.float64(a) * np.float64(b)
    total = exact + c
    part = total - exact
    lost = (exact - (total - part)) + (c - part)
    # An inexact float64 sum is made odd, so that it cannot pass for a tie between two float32s.
    is_even = total.view(np.int64) & 1 == 0
    odd = np.nextafter(total, np.copysign(np.inf, lost))
    return np.float32(np.where(is_even & (lost != 0), odd, total))


def product(a, b):
    entries = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(len(b)):
        entries = fma(a[:, k, None], b[k], entries)
    return entries

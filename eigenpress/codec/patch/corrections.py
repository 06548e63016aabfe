"""Holding every sample within a largest error, by whole steps added to the decoded image."""

import struct

import numpy as np

from eigenpress.codec.patch.domain import Domain, row_bands
from eigenpress.codec.patch.stack import Stack
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized
from eigenpress.kernels.entropy.integers import pack_rows, unpack_layers
from eigenpress.kernels.entropy.tokens import MAGNITUDE_LIMIT


def correction_steps(stack: Stack) -> Array:
    """The widest step that keeps each item's bound; 0 where its samples cannot be that exact."""
    domain, bounds = stack.domain, stack.aim.limits
    if domain.is_whole:
        steps = 2 * np.floor(bounds) + 1
    else:
        # The corrected value is rounded once more, to the samples' own type.
        rounding = np.abs(domain.limits).max(1) * np.finfo(domain.dtype).eps
        steps = 2 * (bounds - np.maximum(rounding, np.finfo(domain.dtype).smallest_subnormal))
    return np.where(steps * (MAGNITUDE_LIMIT - 2) > np.diff(domain.limits)[:, 0], steps, 0)


def correct(stack: Stack, decoded: Array, steps: Array) -> list[bytes]:
    """Correct a stack's decoded images in place, and give each one's corrections."""
    xp = namespace_of(decoded)
    placed = xp.asarray(steps.reshape(-1, 1, 1, 1))
    parts = [[struct.pack("<d", step)] for step in steps]
    for rows in row_bands(decoded.shape):
        misses = stack.pixels[:, rows].astype(np.float64)
        misses -= decoded[:, rows]
        misses /= placed
        numbers = xp.rint(misses, out=misses).astype(np.int32)
        if stack.counted is not None:
            numbers *= stack.counted[:, rows]
        _add(decoded[:, rows], numbers, placed, stack.domain)
        for part, stream in zip(parts, pack_rows(list(numbers)), strict=True):
            part.append(sized(stream))
    return [b"".join(part) for part in parts]


def apply_corrections(data: bytes | memoryview, decoded: Array, domain: Domain) -> None:
    """To (1, height, width, channels), in place."""
    reader = FieldReader(data)
    (step,) = reader.unpack("<d")
    if not 0 < step < 1e200:
        raise damaged("its correction step is out of range")
    for rows in row_bands(decoded.shape):
        numbers = unpack_layers(reader.sized(), decoded[0, rows].shape, namespace_of(decoded))
        _add(decoded[:, rows], numbers, step, domain)
    reader.finish()


def _add(decoded: Array, numbers: Array, steps: Array, domain: Domain) -> None:
    decoded[...] = domain.clipped(numbers * steps + decoded)

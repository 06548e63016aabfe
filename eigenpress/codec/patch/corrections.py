"""Holding every sample within a largest error, by whole steps added to the decoded image."""

import struct

import numpy as np

from eigenpress.codec.patch.domain import Domain, row_runs, slices
from eigenpress.codec.patch.stack import Stack
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized
from eigenpress.kernels.entropy.integers import pack_rows, unpack_layers
from eigenpress.kernels.entropy.tokens import MAGNITUDE_LIMIT

# The format gives each band of about this many samples a stream.
_BAND_SAMPLES = 2**23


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
    for rows in _bands(decoded):
        wanted, found = stack.pixels[:, rows], decoded[:, rows]
        numbers = xp.empty(found.shape, np.int32)
        for run in row_runs(found):
            misses = wanted[:, run].astype(np.float64)
            misses -= found[:, run]
            misses /= placed
            numbers[:, run] = xp.rint(misses, out=misses)
        if stack.counted is not None:
            numbers *= stack.counted[:, rows]
        _add(found, numbers, placed, stack.domain)
        for part, stream in zip(parts, pack_rows(list(numbers)), strict=True):
            part.append(sized(stream))
    return [b"".join(part) for part in parts]


def apply_corrections(data: bytes | memoryview, decoded: Array, domain: Domain) -> None:
    """To (1, height, width, channels), in place."""
    reader = FieldReader(data)
    (step,) = reader.unpack("<d")
    if not 0 < step < 1e200:
        raise damaged("its correction step is out of range")
    for rows in _bands(decoded):
        numbers = unpack_layers(reader.sized(), decoded[0, rows].shape, namespace_of(decoded))
        _add(decoded[:, rows], numbers[None], step, domain)
    reader.finish()


def _bands(stack: Array) -> list[slice]:
    _, height, width, channels = stack.shape
    return slices(height, -(-_BAND_SAMPLES // (width * channels)))


def _add(decoded: Array, numbers: Array, steps: Array, domain: Domain) -> None:
    for run in row_runs(decoded):
        decoded[:, run] = domain.clipped(numbers[:, run] * steps + decoded[:, run])

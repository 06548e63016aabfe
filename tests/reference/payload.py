"""A `patch` payload's frames: steps 7 to 9 of "Pixels"."""

import math

import numpy as np

from tests.reference.arithmetic import fixed_point
from tests.reference.fields import Fields
from tests.reference.pixels import working_numbers
from tests.reference.streams import read_grid, run_lengths


def decode(page):
    fields = Fields(page.payload)
    assert fields.varint() == 1, "an unknown table set"
    shared = [
        (fields.varint(), working_numbers(fields.sized(), *page.shape))
        for _ in range(fields.varint())
    ]
    frames = []
    for _ in range(page.frames):
        weights, corrections, image = fields.sized(), fields.sized(), fields.sized()
        working = working_numbers(image, *page.shape)
        if weights:
            working += _weighted_sum(Fields(weights), shared, *page.shape[:2])
        samples = _to_samples(_in_range(np.float64(working), page), page)
        frames.append(_corrected(samples, Fields(corrections), page) if corrections else samples)
    assert not fields.remaining, "bytes after the last frame"
    return np.stack(frames)


def _weighted_sum(fields, shared, height, width):
    shape = (math.ceil(height / 32), math.ceil(width / 32), len(shared))
    gain = fields.signed()
    weights = read_grid(fields.rest(), *shape) if fields.remaining else np.zeros(shape, np.int64)
    weights[..., 0] += gain
    weights = weights.repeat(32, axis=0).repeat(32, axis=1)[:height, :width]
    return sum(
        fixed_point(weights[..., layer, None], fraction_bits) * image
        for layer, (fraction_bits, image) in enumerate(shared)
    )


def _in_range(working, page):
    if page.dtype in (np.uint8, np.uint16):
        return working
    _, exponent = math.frexp(page.high - page.low)
    return working * 2.0 ** (exponent - 16) + page.low


def _to_samples(values, page):
    if page.dtype.kind != "f":
        values = np.rint(values)
    return values.clip(page.low, page.high).astype(page.dtype)


def _corrected(samples, fields, page):
    height, width, channels = page.shape
    step = fields.number(np.float64)
    runs = run_lengths(height, math.ceil(2**23 / (width * channels)))
    values = np.concatenate([read_grid(fields.sized(), rows, width, channels) for rows in runs])
    return _to_samples(values * step + samples, page)

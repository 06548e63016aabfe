"""The fields of one image: a frame's own, or a shared one."""

import math
from dataclasses import dataclass

import numpy as np

from tests.reference.arithmetic import fixed_point
from tests.reference.fields import Fields
from tests.reference.streams import read_grid, run_lengths


@dataclass
class Image:
    lapped: bool
    weighted: bool
    trellis: bool
    predicted_means: bool
    step: np.float32
    mean: np.ndarray
    axes: np.ndarray
    own_bases: dict  # by level: the matrices for down and for across
    taps: np.ndarray
    streams: list  # each one's bytes, and the tile rows in each of its lanes
    tile_rows: int
    tile_columns: int


def read_image(data, height, width, channels):
    fields = Fields(data)
    flags = fields.varint()
    lapped, weighted, trellis, predicted_means, filtered, *has_own_basis = (
        bool(flags >> bit & 1) for bit in range(8)
    )
    tile_rows, tile_columns = math.ceil(height / 32), math.ceil(width / 32)
    lanes = run_lengths(tile_rows, fields.varint())
    step = fields.number(np.float32)
    mean, axes = _read_axes(fields, channels)
    own_bases = {level: _read_basis(fields, level) for level in range(3) if has_own_basis[level]}
    taps = fields.signed_matrix(min(len(axes), 3) if filtered else 0, 22)
    groups = [lanes[first : first + 32] for first in range(0, len(lanes), 32)]
    streams = [fields.sized() for _ in groups[:-1]] + [fields.rest()]
    return Image(
        lapped=lapped,
        weighted=weighted,
        trellis=trellis,
        predicted_means=predicted_means,
        step=step,
        mean=mean,
        axes=axes,
        own_bases=own_bases,
        taps=taps,
        streams=list(zip(streams, groups, strict=True)),
        tile_rows=tile_rows,
        tile_columns=tile_columns,
    )


def _read_axes(fields, channels):
    if channels <= 4:
        fraction_bits = [6] * channels
        rows = fields.signed_matrix(channels + 1, channels)
    else:
        fraction_bits = [fields.varint() for _ in range(fields.varint())]
        rows = read_grid(fields.sized(), len(fraction_bits) + 1, channels)[..., 0]
    return fixed_point(rows[0], 4), fixed_point(rows[1:], np.array(fraction_bits)[:, None])


def _read_basis(fields, level):
    size = (8 << level) - 1
    return read_grid(fields.sized(), 2 * size, size).reshape(2, size, size)

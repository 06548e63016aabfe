"""Between an image's interleaved channels and the planes of their principal components."""

import numpy as np

from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.lanes import Scratch, lanes, routine
from eigenpress.kernels.lanes.memory import aligned
from eigenpress.kernels.lanes.primitives import Float, cast_like
from eigenpress.kernels.patch.geometry import TILE, Grid
from eigenpress.kernels.patch.products import copy, mix_rows

# Rows are mixed in runs that stay in the cache, however wide the image is.
_RUN = 8 * TILE
_RUN_STRIDE = _RUN + 16
# More planes than this fight over a cache set, unless they are first copied into runs.
_FEW_PLANES = 4


def to_planes(pixels: Array, means: Array, weights: Array, grid: Grid, rows: range) -> Array:
    """Planes of (items, planes, rows, stride) for some tile rows. Edges repeat to fill tiles."""
    items, height, _, channels = pixels.shape
    shape = items, grid.planes, len(rows) * TILE, grid.stride
    planes = aligned(namespace_of(pixels), shape, np.float32)
    _to_plane_row(
        items * shape[2], pixels.reshape(items, height, -1), means, weights,
        planes.reshape(items, -1), rows.start * TILE, shape[2], grid.stride,
        Scratch(channels * _RUN_STRIDE, np.float32),
    )  # fmt: skip
    return planes


def to_pixels(
    planes: Array, top: int, means: Array, weights: Array, limits: Array, pixels: Array, rows: range
) -> None:
    """Fill some rows of `pixels` from planes that begin at row `top`.

    Samples are clipped to each item's pair of `limits`, and rounded for integer pixels.
    """
    items, height, _, channels = pixels.shape
    _to_pixel_row(
        items * len(rows), planes.reshape(items, -1), planes.shape[2], planes.shape[3], top, means,
        weights, limits, pixels.dtype.kind != "f", pixels.reshape(items, height, -1), rows.start,
        len(rows), *(Scratch(channels * _RUN_STRIDE, np.float32),) * 2,
    )  # fmt: skip


@routine
def _spread(row: Array, start: int, count: int, channels: int, means: Array, run: Array) -> None:
    for x in range(count):
        for channel in range(channels):
            sample = np.float32(row[(start + x) * channels + channel])
            run[channel * _RUN_STRIDE + x] = sample - means[channel]


@lanes(grain=64)
def _to_plane_row(
    lane: int,
    pixels: Array,
    means: Array,
    weights: Array,
    planes: Array,
    top: int,
    rows: int,
    stride: int,
    run: Array,
) -> None:
    item = lane // rows
    y = lane - item * rows
    row = pixels[item, min(top + y, pixels.shape[1] - 1)]
    channels = int(means.shape[1])
    width = row.shape[0] // channels
    for start in range(0, width, _RUN):
        count = min(_RUN, width - start)
        # A constant count of channels lets the compiler use vectors.
        if channels == 3:
            _spread(row, start, count, 3, means[item], run)
        elif channels == 1:
            _spread(row, start, count, 1, means[item], run)
        else:
            _spread(row, start, count, channels, means[item], run)
        length = (count + TILE - 1) & -TILE
        for channel in range(channels):
            for x in range(channel * _RUN_STRIDE + count, channel * _RUN_STRIDE + length):
                run[x] = run[channel * _RUN_STRIDE + count - 1]
        mix_rows(
            planes[item],
            y * stride + start,
            rows * stride,
            run,
            0,
            _RUN_STRIDE,
            weights[item],
            length,
        )


@routine
def _finish(run: Array, at: int, length: int, mean: Float, limits: Array, whole: bool) -> None:
    low, high = limits[0], limits[1]
    for x in range(at, at + length):
        sample = run[x] + mean
        sample = np.rint(sample) if whole else sample
        # Written so that the NaN of a damaged file becomes `low`.
        sample = sample if sample > low else low
        run[x] = sample if sample < high else high


@routine
def _interleave(row: Array, start: int, count: int, channels: int, run: Array) -> None:
    for x in range(count):
        for channel in range(channels):
            at = (start + x) * channels + channel
            row[at] = cast_like(run[channel * _RUN_STRIDE + x], row[at])


@lanes(grain=64)
def _to_pixel_row(
    lane: int,
    planes: Array,
    plane_rows: int,
    stride: int,
    top: int,
    means: Array,
    weights: Array,
    limits: Array,
    whole: bool,
    pixels: Array,
    first: int,
    rows: int,
    run: Array,
    copied: Array,
) -> None:
    item = lane // rows
    y = first + lane - item * rows
    row = pixels[item, y]
    channels = int(means.shape[1])
    width = row.shape[0] // channels
    for start in range(0, width, _RUN):
        count = min(_RUN, width - start)
        length = (count + TILE - 1) & -TILE
        at = (y - top) * stride + start
        if weights.shape[2] > _FEW_PLANES:
            for plane in range(weights.shape[2]):
                copy(
                    copied,
                    plane * _RUN_STRIDE,
                    planes[item],
                    at + plane * plane_rows * stride,
                    length,
                )
            mix_rows(run, 0, _RUN_STRIDE, copied, 0, _RUN_STRIDE, weights[item], length)
        else:
            mix_rows(
                run, 0, _RUN_STRIDE, planes[item], at, plane_rows * stride, weights[item], length
            )
        for channel in range(channels):
            _finish(run, channel * _RUN_STRIDE, length, means[item, channel], limits[item], whole)
        if channels == 3:
            _interleave(row, start, count, 3, run)
        elif channels == 1:
            _interleave(row, start, count, 1, run)
        else:
            _interleave(row, start, count, channels, run)

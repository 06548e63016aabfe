"""Samples that a lossy method must not see: NaN, infinities, no-data, and hidden colour."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec import exact
from eigenpress.codec.method import Layout
from eigenpress.codec.wire import read_rest
from eigenpress.kernels.device import Array, namespace_of
from eigenpress.kernels.entropy.fields import FieldReader, damaged, varints

# A mark is 0 for an ordinary sample.
_NAN, _ABOVE, _BELOW, _NODATA = 1, 2, 3, 4
_FILL_SAMPLES, _MANY_CHANNELS = 2**26, 8
_PHASES = ((0, 0), (0, 1), (1, 0), (1, 1))


def nodata_sample(nodata: float | None, dtype: np.dtype[Any]) -> Any:
    """The declared value as a finite sample of the type, or None if no sample can equal it."""
    if nodata is None or not abs(nodata) < math.inf:
        return None
    if dtype.kind == "f":
        # A rounded decimal of the type's extreme, as GDAL writes it, may lie just beyond it.
        extreme = float(np.finfo(dtype).max)
        in_range = abs(nodata) / (1 + 1e-6) <= extreme
        return dtype.type(max(-extreme, min(nodata, extreme))) if in_range else None
    bounds = np.iinfo(dtype)
    return dtype.type(nodata) if nodata % 1 == 0 and bounds.min <= nodata <= bounds.max else None


def find_valid(samples: Array, nodata: Any) -> Array | None:
    """Where samples are ordinary numbers, or None if they all have to be."""
    valid = namespace_of(samples).isfinite(samples) if samples.dtype.kind == "f" else None
    if nodata is None:
        return valid
    return samples != nodata if valid is None else valid & (samples != nodata)


def mark(samples: Array, valid: Array) -> Array:
    """The kind of each hole, as uint8."""
    xp = namespace_of(samples)
    marks = (~valid).astype(np.uint8) * np.uint8(_NODATA)
    if samples.dtype.kind == "f":
        kinds = {_NAN: xp.isnan(samples), _ABOVE: samples == np.inf, _BELOW: samples == -np.inf}
        for kind, found in kinds.items():
            xp.copyto(marks, np.uint8(kind), where=found)
    return marks


def restore(decoded: Array, marks: Array | None, nodata: Any) -> None:
    """Move ordinary samples off the no-data value, then put each hole back, in place."""
    xp, dtype = namespace_of(decoded), decoded.dtype
    values = {_NAN: np.nan, _ABOVE: np.inf, _BELOW: -np.inf} if dtype.kind == "f" else {}
    if nodata is not None:
        xp.copyto(decoded, _beside(nodata), where=decoded == nodata)
        values[_NODATA] = nodata
    if marks is not None:
        for kind, value in values.items():
            xp.copyto(decoded, dtype.type(value), where=marks == kind)


def pack_marks(marks: NDArray[Any]) -> bytes:
    """Holes are mostly the same in every channel, and are then stored once."""
    if (marks == marks[..., :1]).all():
        marks = marks[..., :1]
    return varints([marks.shape[-1]]) + exact.encode(marks)


def unpack_marks(body: bytes, layout: Layout, frames: range, nodata: Any) -> NDArray[Any]:
    reader = FieldReader(body)
    if (channels := reader.varint()) not in (1, layout.channels):
        raise damaged("its holes do not fit its channels")
    shape = (layout.frames, layout.height, layout.width, channels)
    marks = exact.decode(read_rest(reader), shape, np.dtype(np.uint8), frames)
    first = _NAN if layout.dtype.kind == "f" else _NODATA
    last = _BELOW if nodata is None else _NODATA
    if ((marks > last) | ((marks < first) & (marks > 0))).any():
        raise damaged("a hole is of no possible kind")
    return marks


def fill(samples: Array, known: Array, fallback: Array) -> None:
    """Make the holes of (..., height, width, channels) continue their surroundings, in place.

    A channel with no known sample takes `fallback`, which broadcasts against the samples.
    """
    channels = samples.shape[-1]
    # numpy is slow on a short last axis.
    step = 1 if channels < _MANY_CHANNELS else max(1, _FILL_SAMPLES * channels // samples.size)
    for first in range(0, channels, step):
        some = slice(first, first + step)
        _spread(samples[..., some], known if known.shape[-1] == 1 else known[..., some], fallback)


def _beside(nodata: Any) -> Any:
    """The next sample above the no-data value, or below where the type has none."""
    if nodata.dtype.kind == "f":
        bounds = np.finfo(nodata.dtype)
        if nodata == 0:
            return bounds.smallest_normal  # A GPU takes anything smaller for 0.
        return np.nextafter(nodata, bounds.min if nodata == bounds.max else bounds.max)
    return nodata - 1 if nodata == np.iinfo(nodata.dtype).max else nodata + 1


def _spread(values: Array, known: Array, fallback: Array) -> None:
    """Average what is known down to half size, fill that, and interpolate it into the holes.

    Working on one pixel of each 2×2 block at a time keeps the temporaries to a quarter size.
    """
    xp = namespace_of(values)
    if values.shape[-3:-1] == (1, 1):
        values[...] = xp.where(known, values, fallback)
        return
    phases = [np.s_[..., row::2, column::2, :] for row, column in _PHASES]
    coarse = xp.zeros(values[phases[0]].shape, np.promote_types(values.dtype, np.float32))
    count = xp.zeros(known[phases[0]].shape, np.float32)
    for phase in phases:
        corner = np.s_[..., : values[phase].shape[-3], : values[phase].shape[-2], :]
        coarse[corner] += xp.where(known[phase], values[phase], 0) * np.float32(0.25)
        count[corner] += known[phase] * np.float32(0.25)
    coarse /= xp.maximum(count, 0.25)
    _spread(coarse, count > 0, fallback)

    for (row, column), phase in zip(_PHASES, phases, strict=True):
        smooth = _lean(_lean(coarse, row, -3), column, -2)
        smooth = smooth[..., : values[phase].shape[-3], : values[phase].shape[-2], :]
        smooth = smooth if values.dtype.kind == "f" else xp.rint(smooth)
        xp.copyto(values[phase], smooth, casting="unsafe", where=~known[phase])


def _lean(coarse: Array, side: int, axis: int) -> Array:
    """Values a quarter of the way to each one's earlier (side 0) or later (side 1) neighbour."""
    xp, length = namespace_of(coarse), coarse.shape[axis]
    neighbours = xp.clip(xp.arange(length) + (2 * side - 1), 0, length - 1)
    return coarse * 0.75 + xp.take(coarse, neighbours, axis=axis) * 0.25

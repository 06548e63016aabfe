"""The payload's bytes, as docs/format-plane.md lays them out."""

from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.method import Layout
from eigenpress.kernels.device import Array, namespace_of, to_host
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized, varints
from eigenpress.kernels.entropy.integers import pack_rows, unpack_rows
from eigenpress.kernels.factors import (
    LEAST_PREDICTOR,
    Factors,
    predict,
    reconstruct,
    undo_prediction,
)

BYTES_OF_A_COMPONENT = 5
# With these bounds no sum can overflow or become subnormal.
_EXPONENT_BIAS = 800
_LARGEST_WEIGHT = 2.0**53


def write_frames(factors: Factors, channels: int) -> list[bytes]:
    """A record for each frame. An image's payload is its frames' records, end to end."""
    xp = namespace_of(factors.left)
    is_stored = _stored(factors.ranks, factors.weights.shape[1])
    stored = xp.asarray(np.flatnonzero(is_stored))
    sides = [predict(s.reshape(-1, s.shape[2])[stored]) for s in (factors.left, factors.right)]
    nibbles = to_host(xp.stack([predictors for predictors, _ in sides])) - LEAST_PREDICTOR
    predictors = (nibbles[0] << 4 | nibbles[1]).astype(np.uint8)
    weights = factors.weights[is_stored].astype("<f4")

    ranks = factors.ranks.reshape(-1, channels)
    exponents = factors.exponents.reshape(-1, channels) + _EXPONENT_BIAS
    spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(ranks.sum(axis=1))])]
    streams = pack_rows([differences[span] for span in spans for _, differences in sides])
    records = []
    for frame, span in enumerate(spans):
        fields = varints([*ranks[frame].tolist(), *exponents[frame, ranks[frame] > 0].tolist()])
        fields += weights[span].tobytes() + predictors[span].tobytes()
        records.append(sized(fields + sized(streams[2 * frame]) + streams[2 * frame + 1]))
    return records


def decode(payload: bytes, layout: Layout, xp: ModuleType, frames: range) -> Array:
    reader = FieldReader(payload)
    records = [reader.sized() for _ in range(layout.frames)]
    reader.finish()
    out = xp.empty((len(frames), layout.height, layout.width, layout.channels), layout.dtype)
    bounds = np.array([[layout.low, layout.high]], np.float64)
    for place, frame in enumerate(frames):
        factors = _read_frame(FieldReader(records[frame]), layout, xp)
        with np.errstate(invalid="ignore"):  # float64 rounds the largest 64-bit bounds outwards.
            reconstruct(factors, bounds, out[place : place + 1])
    return out


def _read_frame(reader: FieldReader, layout: Layout, xp: ModuleType) -> Factors:
    shorter = min(layout.height, layout.width)
    ranks = np.array([reader.varint(highest=shorter) for _ in range(layout.channels)])
    biased = [reader.varint(highest=2 * _EXPONENT_BIAS) if rank else 0 for rank in ranks]
    count = int(ranks.sum())
    stored_weights = np.frombuffer(reader.take(4 * count), "<f4")
    if not (np.isfinite(stored_weights).all() and (abs(stored_weights) <= _LARGEST_WEIGHT).all()):
        raise damaged("a component's weight is out of range")
    packed = np.frombuffer(reader.take(count), np.uint8).astype(np.int32)
    streams = reader.sized(), reader.take(reader.remaining)
    if count == 0 and any(streams):
        raise damaged("a frame with no components has coded values")

    is_stored = _stored(ranks, max(1, int(ranks.max())))
    weights = np.zeros(is_stored.shape, np.float32)
    weights[is_stored] = stored_weights
    stored = xp.asarray(np.flatnonzero(is_stored))

    def side(stream: memoryview, nibbles: NDArray[Any], length: int) -> Array:
        differences = unpack_rows(stream, count, length, xp)
        levels = xp.zeros((is_stored.size, length))
        levels[stored] = undo_prediction(xp.asarray(nibbles + LEAST_PREDICTOR), differences)
        return levels.reshape(*is_stored.shape, length)

    left = side(streams[0], packed >> 4, layout.height)
    right = side(streams[1], packed & 15, layout.width)
    return Factors(ranks, np.array(biased) - _EXPONENT_BIAS, weights, left, right)


def _stored(ranks: NDArray[Any], most: int) -> NDArray[Any]:
    return np.arange(most) < ranks[:, None]

"""Differences between neighbours, split into byte planes and deflated: for any sample type."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.wire import deflate, inflate, little_endian, read_rest
from eigenpress.kernels.entropy.fields import FieldReader, damaged

# Bit 0, 1 or 2 asks for differences down the rows, along them, or across the channels.
_AXIS_SETS = (0b000, 0b010, 0b011, 0b110, 0b111)
# Noise deflates best, and several times faster, with no search for distant repeats.
_STRATEGIES = (zlib.Z_RLE, zlib.Z_DEFAULT_STRATEGY)
_TRIAL_SAMPLES = 8192


def encode(strip: NDArray[Any]) -> bytes:
    height, width, channels = strip.shape
    side = max(4, math.isqrt(_TRIAL_SAMPLES // channels))
    trial = strip[max(0, height - side) // 2 :, max(0, width - side) // 2 :][:side, :side]
    candidates = [axes for axes in _AXIS_SETS if channels > 1 or axes < 0b100]
    axes = min(candidates, key=lambda axes: len(deflate(_split(trial, axes), zlib.Z_RLE)))
    strategy = min(_STRATEGIES, key=lambda way: len(deflate(_split(trial, axes), way)))
    return bytes([axes]) + deflate(_split(strip, axes), strategy)


def decode(body: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    reader, size = FieldReader(body), dtype.itemsize
    axes, length = reader.take(1)[0], math.prod(shape) * size
    planes = np.frombuffer(inflate(read_rest(reader), length), np.uint8)
    if axes > 0b111 or len(planes) != length:
        raise damaged("a strip has the wrong length")
    height, width, channels = shape
    interleaved = planes.reshape(size, channels, height, width).transpose(2, 3, 1, 0).copy()
    folded = interleaved.view(f"<u{size}").reshape(shape).astype(f"u{size}", copy=False)
    words = (folded >> 1) ^ -(folded & 1)
    for axis in _members(axes):
        np.cumsum(words, axis, words.dtype, out=words)
    return np.asarray(words.view(dtype))


def _members(axes: int) -> list[int]:
    return [axis for axis in range(3) if axes >> axis & 1]


def _split(strip: NDArray[Any], axes: int) -> bytes:
    """Bit patterns are subtracted as whole numbers that wrap, which is exact for floats too."""
    size = strip.itemsize
    words = strip.view(f"i{size}")
    for axis in _members(axes):
        words = np.diff(words, axis=axis, prepend=words.dtype.type(0))
    folded = (words << 1) ^ (words >> (8 * size - 1))
    by_channel = np.frombuffer(little_endian(folded.transpose(2, 0, 1)), np.uint8)
    return by_channel.reshape(-1, size).T.tobytes()

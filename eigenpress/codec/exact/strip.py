"""The choice of a codec for one strip of (rows, width, channels)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.container import needs_later_release
from eigenpress.codec.exact import indexed, levels, planes, webp
from eigenpress.codec.exact.care import Care
from eigenpress.codec.wire import little_endian, read_rest, read_samples
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized, varints

_RAW, _FLAT, _PLANES, _INDEXED, _WEBP, _LEVELS = range(6)
# No codec's own tables fit in less.
_ALWAYS_RAW_BYTES = 12


def encode_strip(strip: NDArray[Any], care: Care) -> bytes:
    codec, body = min(_candidates(strip, care), key=lambda candidate: len(candidate[1]))
    if len(body) > strip.nbytes:
        codec, body = _RAW, little_endian(strip)
    return bytes([codec]) + body


def decode_strip(data: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    reader = FieldReader(data)
    codec = reader.take(1)[0]
    if codec in (_RAW, _FLAT):
        stored = shape if codec == _RAW else shape[2:]
        samples = read_samples(reader, math.prod(stored), dtype)
        reader.finish()
        return np.broadcast_to(samples.reshape(stored), shape)
    if codec == _LEVELS:
        return _look_up(reader, shape, dtype)
    decoders = {_PLANES: planes.decode, _INDEXED: indexed.decode, _WEBP: webp.decode}
    if codec not in decoders:
        raise needs_later_release(f"lossless codec {codec}")
    return decoders[codec](read_rest(reader), shape, dtype)


def _candidates(strip: NDArray[Any], care: Care) -> Iterator[tuple[int, bytes]]:
    if _is_flat(strip):
        yield _FLAT, little_endian(strip[0, 0])
    elif strip.nbytes <= _ALWAYS_RAW_BYTES:
        yield _RAW, little_endian(strip)
    elif tabulated := levels.tabulate(strip):
        table, indices = tabulated
        packed_table = sized(planes.encode(table.reshape(1, -1, 1)))
        yield _LEVELS, varints([len(table)]) + packed_table + encode_strip(indices, care)
    else:
        if found := indexed.encode(strip, care.indexed_colours):
            colours, body = found
            yield _INDEXED, body
            if colours <= care.sure_colours and math.prod(strip.shape[:2]) >= care.sure_pixels:
                return
        if webp.fits(strip.shape, strip.dtype):
            yield _WEBP, webp.encode(strip, care)
        else:
            yield _PLANES, planes.encode(strip)


def _is_flat(strip: NDArray[Any]) -> bool:
    words = strip.view(f"u{strip.itemsize}")  # As floats, NaN is not itself and -0 is 0.
    return bool((words[0] == words[0, 0]).all() and (words == words[0]).all())


def _look_up(
    reader: FieldReader, shape: tuple[int, int, int], dtype: np.dtype[Any]
) -> NDArray[Any]:
    count = reader.varint()
    index_type = levels.index_type(count)
    packed_table, packed_indices = bytes(reader.sized()), read_rest(reader)
    if not 1 <= count <= levels.MAX_LEVELS or packed_indices[:1] == bytes([_LEVELS]):
        raise damaged("a table of levels is invalid")
    table = planes.decode(packed_table, (1, count, 1), dtype).reshape(-1)
    indices = decode_strip(packed_indices, shape, index_type)
    if indices.max() >= count:
        raise damaged("a sample is not in its table of levels")
    return np.asarray(table[indices])

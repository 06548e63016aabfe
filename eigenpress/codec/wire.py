"""Samples and deflate streams as a file holds them."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.kernels.entropy.fields import FieldReader, damaged

_RAW_DEFLATE = -15


def little_endian(samples: NDArray[Any]) -> bytes:
    return samples.astype(samples.dtype.newbyteorder("<"), copy=False).tobytes()


def read_samples(reader: FieldReader, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.frombuffer(reader.take(count * dtype.itemsize), dtype.newbyteorder("<")).astype(dtype)


def read_rest(reader: FieldReader) -> bytes:
    return bytes(reader.take(reader.remaining))


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    packer = zlib.compressobj(wbits=_RAW_DEFLATE, strategy=strategy)
    return packer.compress(data) + packer.flush()


def inflate(data: bytes, at_most: int) -> bytes:
    unpacker = zlib.decompressobj(_RAW_DEFLATE)
    try:
        out = unpacker.decompress(data, at_most + 1)
    except zlib.error as error:
        raise damaged("a deflate stream is invalid") from error
    if len(out) > at_most or not unpacker.eof or unpacker.unused_data:
        raise damaged("a deflate stream has the wrong length")
    return out

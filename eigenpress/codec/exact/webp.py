"""Lossless WebP for up to four 8-bit channels, without the headers that a page makes needless."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.exact.care import Care
from eigenpress.kernels.entropy.fields import damaged

MAX_SIDE = 16383
_SIGNATURE = 0x2F
# "RIFF", size, "WEBP", "VP8L", size, then the bitstream's signature and packed dimensions.
_HEADER = struct.Struct("<4sI8sIBI")
# Grey is stored as RGB, where WebP's colour transform removes the copies.
_KEPT_CHANNELS = {1: slice(1), 2: slice(2, 4), 3: slice(3), 4: slice(4)}


def fits(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 1 and max(shape[:2]) <= MAX_SIDE and shape[2] in _KEPT_CHANNELS


def encode(strip: NDArray[Any], care: Care) -> bytes:
    from PIL import Image

    pixels = strip.view(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    streams = []
    for method, quality in care.webp_settings:
        file = io.BytesIO()
        image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=quality)
        streams.append(file.getvalue()[_HEADER.size :])
    return min(streams, key=len)


def decode(stream: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The size comes from the page alone, so that a stream cannot ask for more memory."""
    from PIL.WebPImagePlugin import WebPImageFile

    if not fits(shape, dtype):
        raise damaged("a WebP strip cannot hold its pixels")
    height, width, channels = shape
    stream += bytes(1 - len(stream) % 2)  # RIFF chunks have even lengths.
    packed = (width - 1) | (height - 1) << 14 | (channels in (2, 4)) << 28
    size = len(stream) + 5
    header = _HEADER.pack(b"RIFF", size + 12, b"WEBPVP8L", size, _SIGNATURE, packed)
    try:
        pixels = np.asarray(WebPImageFile(io.BytesIO(header + stream)))
    except (OSError, SyntaxError, EOFError) as error:
        raise damaged("a WebP strip is invalid") from error
    return pixels[..., _KEPT_CHANNELS[channels]].view(dtype)

"""PNG and APNG, several times faster than libpng: one cheap filter, then ISA-L's deflate."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from eigenpress.images import png_chunks as png
from eigenpress.images.exif import exif_for
from eigenpress.images.metadata import COPYRIGHT_TEXT, DATE_TEXT
from eigenpress.images.png_chunks import Frame, Header, chunk
from eigenpress.picture import Picture

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_UP_FILTER = 2
_LEVEL = 2
_STRIPE_BYTES = 2**21


def write(picture: Picture) -> bytes:
    frames, height, width, channels = picture.pixels.shape
    depth = 1 if picture.mode == "1" else 8 * picture.pixels.itemsize
    header = Header(width, height, depth, _COLOUR_TYPES[channels])
    pieces = [png.SIGNATURE, *chunk(b"IHDR", png.HEADER.pack(*header))]
    for kind, body in _descriptions(picture):
        pieces += chunk(kind, body)
    durations = picture.durations if frames > 1 else None
    if durations:
        pieces += chunk(b"acTL", struct.pack(">II", frames, picture.loop or 0))
    sequence = iter(range(2**31))
    for index, frame in enumerate(picture.pixels):
        if durations:
            control = Frame(next(sequence), width, height, 0, 0, *_delay(durations[index]))
            pieces += chunk(b"fcTL", png.FRAME.pack(*control))
        for body in filter(None, _deflated(frame, picture)):
            numbered = index and next(sequence).to_bytes(4)
            pieces += chunk(b"fdAT", numbered, body) if index else chunk(b"IDAT", body)
    return b"".join([*pieces, *chunk(b"IEND")])


def _deflated(frame: NDArray[Any], picture: Picture) -> Iterator[bytes]:
    """Compress in stripes, which stay in cache and keep memory flat."""
    deflater = isal_zlib.compressobj(_LEVEL)
    step = max(_STRIPE_BYTES // frame[0].nbytes, 1)
    above: Any = 0
    for top in range(0, len(frame), step):
        rows = _stored(frame[top : top + step], picture)
        filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
        filtered[:, 0] = _UP_FILTER
        np.subtract(rows[0], above, out=filtered[0, 1:])
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        above = rows[-1]
        yield deflater.compress(filtered.data)
    yield deflater.flush()


def _stored(stripe: NDArray[Any], picture: Picture) -> NDArray[np.uint8]:
    rows = stripe.reshape(len(stripe), -1)
    if picture.mode == "1":
        return np.packbits(rows >= 128, axis=1)
    if 8 < (depth := picture.bit_depth) < 16:  # Repeating the top bits makes white stay white.
        rows = (rows << (16 - depth)) | (rows >> (2 * depth - 16))
    return np.ascontiguousarray(rows, rows.dtype.newbyteorder(">")).view(np.uint8)


def _delay(milliseconds: float) -> tuple[int, int]:
    seconds = min(Fraction(milliseconds) / 1000, Fraction(65535))
    return seconds.limit_denominator(int(65535 / max(float(seconds), 1))).as_integer_ratio()


def _descriptions(picture: Picture) -> Iterator[tuple[bytes, bytes]]:
    metadata = picture.metadata
    if picture.profile:
        yield b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(picture.profile)
    for kind in png.COLOUR_CHUNKS:
        if kind.decode() in metadata and not (kind == b"sRGB" and picture.profile):
            yield kind, metadata[kind.decode()]
    if 8 < picture.bit_depth < 16:
        yield b"sBIT", bytes([picture.bit_depth] * picture.pixels.shape[-1])
    if "resolution" in metadata:
        x, y, unit = metadata["resolution"]
        scale = 1 / png.METRES_PER_INCH if unit == "inch" else 1
        counts = (min(max(round(value * scale), 1), 2**31 - 1) for value in (x, y))
        yield b"pHYs", struct.pack(">IIB", *counts, unit == "inch")
    if exif := exif_for(metadata):
        yield b"eXIf", exif
    texts = {COPYRIGHT_TEXT: metadata.get("copyright"), DATE_TEXT: metadata.get("date")}
    if iptc := metadata.get("iptc"):
        texts["Raw profile type iptc"] = f"\niptc\n{len(iptc):8}\n{iptc.hex()}\n"
    values = {
        key: text.encode() for key, text in (metadata.get("text", {}) | texts).items() if text
    }
    for key, value in (values | {png.XMP_KEY: metadata.get("xmp")}).items():
        if value:
            yield b"iTXt", key.encode("latin-1", "replace")[:79] + bytes(5) + value

"""JPEG of every kind: progressive, CMYK, YCCK, 12-bit, lossless, and several in one file."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from eigenpress.errors import ImageError
from eigenpress.images import jpeg_segments as jpeg
from eigenpress.images.exif import PREFIX, as_text
from eigenpress.images.page import Page, Tags, still
from eigenpress.limits import Limits
from eigenpress.picture import Mode

_START, _END, _SCAN = b"\xff\xd8\xff", 0xD9, 0xDA
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL = (0xC0, 0xC1)
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_GAIN_MAP = re.compile(rb"hdrgm:|HDRGainMap|urn:iso:std:iso:ts:21496")
_JFIF_UNITS = {1: 1.0, 2: 2.54}
_MODES: dict[int, Mode] = {2: "bands", 4: "CMYK"}


@dataclass
class _Stream:
    """One JPEG within a file."""

    data: memoryview
    process: int = 0
    depth: int = 0
    shape: tuple[int, int, int] = (0, 0, 0)
    segments: list[tuple[int, bytes]] = field(default_factory=list)
    scans: int = 0
    ended: bool = False

    def bodies(self, marker: int, prefix: bytes) -> list[bytes]:
        found = (body for kind, body in self.segments if kind == marker)
        return [body[len(prefix) :] for body in found if body.startswith(prefix)]


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    first = _parsed(memoryview(data), limits)
    if not first.scans:
        raise ImageError("the JPEG is cut short")
    tags = _tags(first)
    streams, end = [first], len(first.data)
    while first.bodies(jpeg.APP2, b"MPF\0") and (start := data.find(_START, end, end + 2**16)) > 0:
        later = _parsed(memoryview(data)[start:])
        end = start + len(later.data)
        # A second view of the scene has the first one's shape; previews and gain maps do not.
        if later.shape == first.shape and not any(_GAIN_MAP.search(b) for _, b in later.segments):
            streams.append(later)
        else:
            tags.lost.append("embedded previews or gain maps")
    if len(data[end:].strip(b"\0\xff\r\n")) > 16:
        tags.lost.append("data after the image, such as a motion photo's video")
    limits.check_shape(len(streams), *first.shape)

    frames = [_decoded(stream) for stream in streams]
    profile = b"".join(part[2:] for part in sorted(first.bodies(jpeg.APP2, jpeg.PROFILE)))
    mode = _MODES.get(first.shape[2])
    picture = still(frames[0], mode, max(first.depth, 8), profile=profile or None)
    yield Page(replace(picture, pixels=np.stack(frames)) if len(frames) > 1 else picture, tags)


def _parsed(data: memoryview, limits: Limits | None = None) -> _Stream:
    stream, position = _Stream(data), 2
    while match := _MARKER.search(data, position):
        marker, start = match[0][1], match.end()
        if marker == _END:
            stream.data, stream.ended = data[:start], True
            break
        position = start + max(int.from_bytes(data[start : start + 2]), 2)
        if marker in _FRAME_HEADERS and not stream.process:
            stream.process = marker
            stream.depth, height, width, channels = struct.unpack_from(">BHHB", data, start + 2)
            stream.shape = (height, width, channels)
            if limits:
                limits.check_shape(1, *stream.shape)
        elif marker == _SCAN:
            stream.scans += 1
        elif marker >= jpeg.APP0:
            stream.segments.append((marker, bytes(data[start + 2 : position])))
    return stream


def _decoded(stream: _Stream) -> NDArray[Any]:
    simple = stream.process in _SEQUENTIAL and stream.depth == 8
    if not stream.ended and not simple:
        raise ImageError("the JPEG is cut short")
    four = stream.shape[2] == 4
    data: Any = stream.data  # Any buffer will do, whatever imagecodecs declares.
    pixels = imagecodecs.jpeg8_decode(data, outcolorspace="CMYK" if four else None)
    # libjpeg paints what is missing mid-grey, and only warns.
    if simple and (not stream.ended or (pixels[-1, -1] == 128).any()):
        _require_every_block(stream)
    if four:  # Adobe stores ink inverted, and every other writer follows.
        np.subtract((1 << stream.depth) - 1, pixels, out=pixels)
    return np.atleast_3d(pixels)


def _require_every_block(stream: _Stream) -> None:
    """With no end marker to stop at, Pillow asks for more data if any block is missing."""
    from PIL.JpegImagePlugin import JpegImageFile

    if stream.scans > 1:
        if not stream.ended:
            raise ImageError("the JPEG is cut short")
        return
    # A broken download is often zeros to its full length, and zeros decode as blocks.
    body = bytes(stream.data[:-2]) if stream.ended else bytes(stream.data).rstrip(b"\0")
    read_ahead = b"\xff\x00" * 8
    try:
        with JpegImageFile(io.BytesIO(body + read_ahead)) as image:
            image.draft(None, (1, 1))
            image.load()
    except OSError as error:
        raise ImageError("the JPEG is cut short") from error


def _tags(stream: _Stream) -> Tags:
    exif, xmp = stream.bodies(jpeg.APP1, PREFIX), stream.bodies(jpeg.APP1, jpeg.XMP)
    tags = Tags(exif=b"".join(exif) or None, xmp=xmp[0] if xmp else None)
    tags.iptc = jpeg.iptc_within(b"".join(stream.bodies(jpeg.APP13, jpeg.PHOTOSHOP)))
    if comments := stream.bodies(jpeg.COMMENT, b""):
        tags.text["Comment"] = as_text(b"\n".join(comments))
    for body in stream.bodies(jpeg.APP0, b"JFIF\0")[:1]:
        unit, x, y = struct.unpack(">BHH", body[2:7].ljust(5, b"\0"))
        if unit or x != y:
            tags.set_resolution(x, y, _JFIF_UNITS.get(unit))
    known = (b"JFIF", b"Adobe", b"MPF\0", PREFIX, jpeg.XMP, jpeg.PROFILE, jpeg.PHOTOSHOP)
    if any(kind != jpeg.COMMENT and not body.startswith(known) for kind, body in stream.segments):
        tags.lost.append("other JPEG segments")
    return tags

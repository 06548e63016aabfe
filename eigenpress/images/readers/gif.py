"""GIF. Pillow unpacks each frame's indices; the frames are put together here."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigenpress.errors import ImageError
from eigenpress.images.exif import as_text
from eigenpress.images.page import Page, Tags, still
from eigenpress.images.readers.animation import CLEAR, KEEP, RESTORE, Patch, composed
from eigenpress.limits import Limits

_IMAGE, _EXTENSION, _TRAILER = b",!;"
_CONTROL, _COMMENT = 0xF9, 0xFE
_DISPOSALS = {2: CLEAR, 3: RESTORE}


class _Frame(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    flags: int
    palette: bytes
    packed: bytes
    control: bytes


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    frames, extensions = _parsed(data)
    first = frames[0]
    width, height = struct.unpack_from("<HH", data, 6)
    width, height = max(width, first.left + first.width), max(height, first.top + first.height)
    limits.check_shape(len(frames), height, width, 3)
    limits.check_samples(sum(frame.width * frame.height for frame in frames))
    pixels = composed(len(frames), height, width, map(_patch, frames))

    # Encoders use transparency to skip unchanged pixels, so only the shown frames tell.
    has_alpha = pixels[..., 3].min() < 255
    is_grey = all(f.palette[0::3] == f.palette[1::3] == f.palette[2::3] for f in frames)
    pixels = pixels[..., (2 if is_grey else 0) : 3 + has_alpha]
    picture = replace(still(pixels[0], profile=extensions.get(b"ICCRGBG1012")), pixels=pixels)
    if len(frames) > 1:
        durations = tuple(10.0 * int.from_bytes(frame.control[1:3], "little") for frame in frames)
        repeats = extensions.get(b"NETSCAPE2.0")
        loop = int.from_bytes(repeats[1:3], "little") if repeats else 1
        picture = replace(picture, durations=durations, loop=loop)
    comment = as_text(extensions.get(b"comment", b""))
    lost = ["XMP"] if b"XMP DataXMP" in extensions else []
    yield Page(picture, Tags(text={"Comment": comment} if comment else {}, lost=lost))


def _parsed(data: bytes) -> tuple[list[_Frame], dict[bytes, bytes]]:
    frames: list[_Frame] = []
    extensions: dict[bytes, bytes] = {}
    shared = _palette_at(data, 13, data[10])
    position, control = 13 + len(shared), b""
    # Some old encoders leave out the trailer, or leave stray bytes between blocks.
    while position < len(data) and (kind := data[position]) != _TRAILER:
        position += 1
        if kind == _IMAGE:
            left, top, width, height, flags = struct.unpack_from("<4HB", data, position)
            own = _palette_at(data, position + 9, flags)
            start = position + 9 + len(own)
            _, position = _blocks_at(data, start + 1)
            packed = data[start:position]
            frames.append(_Frame(left, top, width, height, flags, own or shared, packed, control))
            control = b""
        elif kind == _EXTENSION:
            label = data[position]
            blocks, position = _blocks_at(data, position + 1)
            body = b"".join(blocks)
            if label == _CONTROL:
                control = body
            elif label == _COMMENT:
                extensions[b"comment"] = body
            else:
                extensions[body[:11]] = body[11:]
    if not frames or (control and position >= len(data)):
        raise ImageError("the GIF is cut short")
    return frames, extensions


def _palette_at(data: bytes, start: int, flags: int) -> bytes:
    return data[start : start + (6 << (flags & 7))] if flags & 0x80 else b""


def _blocks_at(data: bytes, position: int) -> tuple[list[memoryview], int]:
    blocks, view = [], memoryview(data)
    while position < len(data) and (size := data[position]):
        blocks.append(view[position + 1 : position + 1 + size])
        position += 1 + size
    if position >= len(data):
        raise ImageError("the GIF is cut short")
    return blocks, position + 1


def _patch(frame: _Frame) -> Patch:
    settings = (frame.packed[0], bool(frame.flags & 0x40), -1)  # code size, interlaced, no key
    indices = Image.frombytes("P", (frame.width, frame.height), frame.packed[1:], "gif", *settings)
    table = np.full((256, 4), 255, np.uint8)
    table[:, :3] = np.frombuffer(frame.palette.ljust(768, b"\0"), np.uint8).reshape(256, 3)
    flags, _, _, key = frame.control[:4].ljust(4, b"\0")
    if flags & 1:
        table[key, 3] = 0
    pixels: NDArray[Any] = table.take(np.asarray(indices), axis=0)
    return Patch(pixels, frame.left, frame.top, True, _DISPOSALS.get(flags >> 2 & 7, KEEP))

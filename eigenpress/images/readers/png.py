"""PNG and APNG, at every depth."""

import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from eigenpress.errors import ImageError
from eigenpress.images import png_chunks as png
from eigenpress.images.exif import PREFIX, as_text
from eigenpress.images.page import Page, Tags, still
from eigenpress.images.png_chunks import Frame, Header, chunk
from eigenpress.images.readers.animation import Patch, composed
from eigenpress.limits import Limits

_MOST_METADATA_BYTES = 64 * 2**20
# Inflating ahead costs two more copies of the image, so large ones go straight to libpng.
_MOST_BYTES_INFLATED_AHEAD = 64 * 2**20
_STORAGE = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"bKGD", b"sBIT", b"hIST", b"sPLT", b"iDOT")

Stream = list[memoryview]

# imagecodecs draws this warning from libpng for every interlaced file, and reads them rightly.
logging.getLogger("imagecodecs").addFilter(lambda record: "Interlace" not in record.getMessage())


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    found: dict[bytes, bytes] = {}
    texts: list[tuple[bytes, bytes]] = []
    stream: Stream = []
    frames: list[tuple[Frame, Stream]] = []
    for kind, body in png.chunks(data):
        if kind == b"IDAT":
            stream.append(body)
        elif kind == b"fcTL":
            frames.append((Frame(*png.FRAME.unpack(body)), [] if stream else stream))
        elif kind == b"fdAT":
            frames[-1][1].append(body[4:])
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            texts.append((kind, bytes(body)))
        else:
            found.setdefault(kind, bytes(body))
    header = _checked_header(found, max(len(frames), 1), limits)
    if not stream:
        raise ImageError("the PNG is cut short")
    tags, profile = _tags(found, texts)
    colours = [p for kind in (b"PLTE", b"tRNS") if kind in found for p in chunk(kind, found[kind])]

    if b"acTL" in found and frames:
        count, loop = struct.unpack(">II", found[b"acTL"])
        if len(frames) < count:
            raise ImageError(f"the PNG is cut short: it holds {len(frames)} of {count} frames")
        if frames[0][1] is not stream:
            tags.lost.append("poster frame")
        patches = (_patch(header, colours, *frame) for frame in frames)
        pixels = composed(len(frames), header.height, header.width, patches)
        durations = tuple(1000 * f.delay / (f.ticks_per_second or 100) for f, _ in frames)
        picture = replace(still(pixels[0]), pixels=pixels, durations=durations, loop=loop)
    else:
        picture = still(_decoded(header, colours, stream))
    if header.depth == 1 and picture.mode == "L":
        picture = replace(picture, mode="1", bit_depth=1)
    yield Page(replace(picture, profile=profile), tags)


def _checked_header(found: dict[bytes, bytes], frames: int, limits: Limits) -> Header:
    if b"CgBI" in found:
        raise ImageError("this is Apple's own variant of PNG, from inside an app; export it again")
    if b"IHDR" not in found:
        raise ImageError("the PNG is cut short")
    header = Header(*png.HEADER.unpack(found[b"IHDR"]))
    if header.colour not in png.CHANNELS:
        raise ImageError(f"the PNG is damaged: there is no colour type {header.colour}")
    channels = 3 if header.colour == png.PALETTE else png.CHANNELS[header.colour]
    limits.check_shape(frames, header.height, header.width, channels + (b"tRNS" in found))
    return header


def _decoded(header: Header, colours: list[Any], stream: Stream) -> NDArray[Any]:
    row_bytes = 1 + (header.width * png.CHANNELS[header.colour] * header.depth + 7) // 8
    size = row_bytes * header.height
    bodies: list[Any] = stream
    if not header.interlaced and size <= _MOST_BYTES_INFLATED_AHEAD:
        # libdeflate inflates twice as fast as libpng, which then only undoes the filters.
        # libpng alone judges a stream that is not spotless.
        with suppress(imagecodecs.DeflateError):
            rows = imagecodecs.deflate_decode(b"".join(stream), out=size)
            bodies = [imagecodecs.deflate_encode(rows, 0)]
    pieces = [png.SIGNATURE, *chunk(b"IHDR", png.HEADER.pack(*header)), *colours]
    pieces += [*chunk(b"IDAT", *bodies), *chunk(b"IEND")]
    return np.atleast_3d(imagecodecs.png_decode(b"".join(pieces)))


def _patch(header: Header, colours: list[Any], frame: Frame, stream: Stream) -> Patch:
    if frame.left + frame.width > header.width or frame.top + frame.height > header.height:
        raise ImageError("the PNG is damaged: a frame lies outside the image")
    pixels = _decoded(header._replace(width=frame.width, height=frame.height), colours, stream)
    return Patch(pixels, frame.left, frame.top, bool(frame.blending), frame.disposal)


def _tags(found: dict[bytes, bytes], texts: list[tuple[bytes, bytes]]) -> tuple[Tags, bytes | None]:
    tags = Tags(exif=found.pop(b"eXIf", b"").removeprefix(PREFIX) or None)
    if len(density := found.pop(b"pHYs", b"")) == 9:
        x, y, in_metres = struct.unpack(">IIB", density)
        tags.set_resolution(x, y, png.METRES_PER_INCH if in_metres else None)
    tags.kept |= {kind.decode(): found.pop(kind) for kind in png.COLOUR_CHUNKS if kind in found}
    room, profile = _MOST_METADATA_BYTES, None
    for kind, body in [(b"iCCP", found.pop(b"iCCP")), *texts] if b"iCCP" in found else texts:
        try:
            key, value = _keyed(kind, body, room)
            room = max(room - len(value), 1)
            if kind == b"iCCP":
                profile = value
            else:
                _file_text(tags, key, value)
        except (zlib.error, ValueError, IndexError):
            tags.lost.append("damaged colour profile" if kind == b"iCCP" else "damaged text")
    if found.keys() - set(_STORAGE):
        tags.lost.append("other PNG chunks")
    return tags, profile


def _keyed(kind: bytes, body: bytes, room: int) -> tuple[str, bytes]:
    key, _, value = body.partition(b"\0")
    packed = kind != b"tEXt"
    if kind == b"iTXt":
        packed, value = bool(value[0]), value[2:].split(b"\0", 2)[2]
    elif packed:
        value = value[1:]
    if packed:
        inflater = zlib.decompressobj()
        value = inflater.decompress(value, room)
        if not inflater.eof:
            raise ValueError("cut short, or too long")
    return key.decode("latin-1"), value


def _file_text(tags: Tags, key: str, value: bytes) -> None:
    # ImageMagick, GIMP and exiv2 write these blocks in hexadecimal, after a name and a length.
    kind = key.removeprefix("Raw profile type ").lower() if key.startswith("Raw profile") else ""
    if kind in ("exif", "app1", "xmp", "iptc"):
        block = bytes.fromhex(value.split(None, 2)[2].decode())
        name = "exif" if kind == "app1" else kind
        setattr(tags, name, getattr(tags, name) or block.removeprefix(PREFIX))
    elif key == png.XMP_KEY:
        tags.xmp = value
    else:
        tags.text[key] = as_text(value)

"""Reading and writing EXIF blocks, which here are bare TIFF structures with no prefix."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

PREFIX = b"Exif\x00\x00"
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
CHANGED, COPYRIGHT, DETAILS, GPS, INTEROPERABILITY = 306, 33432, 34665, 34853, 40965
TAKEN, DIGITISED, ZONE = 36867, 36868, 36881
DESCRIPTIVE = (269, 270, 271, 272, 285, 305, CHANGED, 315, 316, COPYRIGHT, TAKEN, 50735)
"""The tags of a TIFF's own directory that say nothing about how its pixels are stored."""
UNITS_PER_INCH = {2: 1.0, 3: 2.54}

_SERIAL_NUMBERS = {42033, 42037, 50735}
_USED = {ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT, CHANGED, COPYRIGHT, DETAILS, GPS}
_USED |= {TAKEN, ZONE}
_DATE = re.compile(r"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d")


@dataclass(frozen=True, kw_only=True)
class ExifFacts:
    orientation: int | None = None
    resolution: tuple[float, float, float | None] | None = None
    taken: str | None = None
    zone: str | None = None
    changed: str | None = None
    copyright: str | None = None
    is_adobe_rgb: bool = False
    private: list[str] = field(default_factory=list)
    """The names of what else is there."""


def as_text(value: Any) -> str:
    """A tag's text. The standards say ASCII; real files hold UTF-8 or Latin-1."""
    raw = value.encode("latin-1", "replace") if isinstance(value, str) else value
    if not isinstance(raw, bytes):
        return ""
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        text = raw.decode("latin-1")
    return text.replace("\0", " ").strip()


def parse(exif: bytes) -> Any:
    from PIL import Image

    parsed = Image.Exif()
    parsed.load(exif)
    return parsed


def read_exif(exif: bytes) -> ExifFacts | None:
    """None for a broken block, which is no reason to refuse the pixels."""
    try:
        parsed = parse(exif)
        tags = {**parsed.get_ifd(DETAILS), **parsed}
        parsed.get_ifd(GPS)
        rules = parsed.get_ifd(INTEROPERABILITY).get(1) if INTEROPERABILITY in tags else None
    except Exception:
        return None
    found = {
        "GPS": GPS in tags,
        "serial numbers": tags.keys() & _SERIAL_NUMBERS,
        "EXIF": tags.keys() - _USED,
    }
    x, y, orientation = (tags.get(tag, "") for tag in (X_RESOLUTION, Y_RESOLUTION, ORIENTATION))
    unit = UNITS_PER_INCH.get(tags.get(RESOLUTION_UNIT, 2))
    return ExifFacts(
        orientation=orientation if isinstance(orientation, int) else None,
        resolution=(float(x), float(y), unit) if _is_number(x) and _is_number(y) else None,
        taken=_date(tags.get(TAKEN)) or _date(tags.get(DIGITISED)),
        zone=as_text(tags.get(ZONE)).strip(": "),
        changed=_date(tags.get(CHANGED)),
        copyright=as_text(tags.get(COPYRIGHT)),
        is_adobe_rgb=as_text(rules) == "R03",
        private=[name for name, present in found.items() if present],
    )


def upright_exif(exif: bytes) -> bytes:
    """The block with orientation 1. Changed in place: maker notes break when they are moved."""
    order = "<" if exif.startswith(b"II") else ">"
    for kind, layout in ((3, "HHIH"), (4, "HHII")):
        upright = struct.pack(order + layout, ORIENTATION, kind, 1, 1)
        if (start := exif.find(upright[:8])) >= 0:
            return exif[:start] + upright + exif[start + len(upright) :]
    return exif


def exif_for(metadata: dict[str, Any], with_resolution: bool = False) -> bytes | None:
    """The block for a reconstruction: the original if it was kept, else date and copyright."""
    if metadata.get("exif"):
        return bytes(metadata["exif"])
    tags: dict[int, Any] = {}
    if _DATE.fullmatch(date := metadata.get("date", "")):
        zone = {ZONE: metadata["time_zone"]} if "time_zone" in metadata else {}
        tags |= {CHANGED: date, DETAILS: {TAKEN: date} | zone}
    if "copyright" in metadata:
        tags[COPYRIGHT] = metadata["copyright"].encode()
    if with_resolution and "resolution" in metadata:
        x, y, unit = metadata["resolution"]
        tags |= {X_RESOLUTION: x, Y_RESOLUTION: y, RESOLUTION_UNIT: 2 if unit == "inch" else 1}
    return build(tags) if tags else None


def build(tags: dict[int, Any]) -> bytes:
    from PIL import Image

    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes().removeprefix(PREFIX)


def inner_directories(parsed: Any) -> dict[int, dict[int, Any]]:
    """The camera's details and position, fit to be written again."""
    found = {tag: writable(parsed.get_ifd(tag), tag) for tag in (DETAILS, GPS)}
    return {tag: entries for tag, entries in found.items() if entries}


def writable(entries: dict[int, Any], group: int | None = None) -> dict[int, Any]:
    """Parsed entries without those that Pillow cannot write: cameras mistype some."""
    kept = {}
    for tag, value in entries.items():
        if isinstance(value, str) and not value.isascii():
            value = value.encode("latin-1")  # as it was read; Pillow would write "?"
        with suppress(Exception):
            directory_bytes({tag: value}, group, 0)
            kept[tag] = value
    kept.pop(INTEROPERABILITY, None)  # an offset, which would point nowhere once moved
    return kept


def directory_bytes(entries: dict[int, Any], group: int | None, offset: int) -> bytes:
    """A little-endian directory for that place in a file."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    directory = ImageFileDirectory_v2(prefix=b"II", group=group)
    directory.update(entries)
    return directory.tobytes(offset)


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__")


def _date(value: Any) -> str | None:
    text = as_text(value)
    return text if re.search("[1-9]", text) else None  # An unset clock writes zeros or spaces.

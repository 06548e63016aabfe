"""The metadata of a TIFF page."""

import io
import re
from typing import Any

import tifffile

from eigenpress.images import exif
from eigenpress.images.page import Tags

PROFILE, XMP, IPTC, NODATA, DESCRIPTION = 34675, 700, 33723, 42113, 270
GEOTIFF = {33550: "d", 33922: "d", 34264: "d", 34735: "H", 34736: "d", 34737: "s"}
GEOTIFF |= {42112: "s", 50844: "d"}
"""Georeferencing, GDAL's scales and band names, and a sensor model, with their types."""

_READ = {*GEOTIFF, *exif.DESCRIPTIVE, exif.DETAILS, exif.GPS, PROFILE, XMP, IPTC, NODATA}
_FIRST_PRIVATE_TAG = 33000
_IMAGEJ_LAYOUT = re.compile(
    r"^(?:ImageJ|images|channels|slices|frames|hyperstack|mode|[tyz]?unit|spacing|finterval|fps"
    r"|loop|min|max|cf|c\d|vunit)=.*\n?",
    re.MULTILINE,
)
_SHAPE_ONLY = re.compile(r'\{"shape": \[[\d, ]*\](, "(axes|truncated)": "?\w+"?)*\}')


def tags_of(page: Any, data: bytes) -> Tags:
    found = page.tags
    tags = Tags(xmp=raw_value(page, data, XMP), iptc=raw_value(page, data, IPTC))
    tags.orientation = int(found.valueof(exif.ORIENTATION, 1))
    tags.kept |= _georeferencing(page)
    x, y = (_ratio(found.valueof(code)) for code in (exif.X_RESOLUTION, exif.Y_RESOLUTION))
    unit = exif.UNITS_PER_INCH.get(found.valueof(exif.RESOLUTION_UNIT, 2))
    tags.set_resolution(x, y or x, unit)

    description = page.description
    if description.startswith("ImageJ="):  # It holds the stack's axes and physical scale.
        tags.kept["imagej"] = "".join(_IMAGEJ_LAYOUT.findall(description))
    elif description and not _SHAPE_ONLY.fullmatch(description):
        tags.text["Description"] = description
    codes = {tag.code for tag in found} - {DESCRIPTION}
    if codes & {*exif.DESCRIPTIVE, exif.DETAILS, exif.GPS}:
        try:
            tags.exif = descriptive_exif(_parsed(page, data))
        except Exception:  # Broken tags are no reason to refuse the pixels.
            tags.lost.append("EXIF")
    if any(code >= _FIRST_PRIVATE_TAG for code in codes - _READ):
        tags.lost.append("private TIFF tags")
    return tags


def descriptive_exif(parsed: Any) -> bytes | None:
    """What a TIFF directory says about its picture, as an EXIF block of its own."""
    values = {code: parsed[code] for code in exif.DESCRIPTIVE if code in parsed}
    values.pop(DESCRIPTION, None)
    entries = exif.writable(values) | exif.inner_directories(parsed)
    return exif.build(entries) if entries else None


def raw_value(page: Any, data: bytes, code: int) -> bytes | None:
    """A tag's bytes, whatever type its writer gave it."""
    tag = page.tags.get(code)
    return tag and data[tag.valueoffset : tag.valueoffset + tag.valuebytecount]


def nodata_of(page: Any) -> float | None:
    try:
        return float(str(page.tags.valueof(NODATA)).replace(",", "."))
    except ValueError:
        return None


def georeferencing_in(data: bytes) -> dict[str, Any]:
    """The georeferencing of the small TIFF that other formats embed to carry it."""
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return _georeferencing(file.pages.first)


def _georeferencing(page: Any) -> dict[str, Any]:
    found = {}
    for code, kind in GEOTIFF.items():
        if (tag := page.tags.get(code)) and kind == "s":
            # Keys point into this text by offset, so it is taken as stored, spaces and all.
            page.parent.filehandle.seek(tag.valueoffset)
            found[str(code)] = page.parent.filehandle.read(tag.count).decode("latin-1").rstrip("\0")
        elif tag:
            values = tag.value if hasattr(tag.value, "__len__") else [tag.value]
            found[str(code)] = [float(value) if kind == "d" else int(value) for value in values]
    return {"geotiff": found} if found else {}


def _parsed(page: Any, data: bytes) -> Any:
    from PIL import Image

    parsed = Image.Exif()
    parsed.bigtiff, parsed.endian = page.parent.is_bigtiff, page.parent.byteorder
    parsed.load_from_fp(io.BytesIO(data), page.offset)
    return parsed


def _ratio(value: Any) -> float:
    if isinstance(value, tuple):
        return float(value[0] / value[1]) if value[1] else 0.0
    return float(value or 0)

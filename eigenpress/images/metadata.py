"""Applying a page's orientation, and choosing what of its metadata goes on."""

import html
import re
from dataclasses import replace
from typing import Any

from eigenpress.images.colour import adobe_rgb
from eigenpress.images.exif import ExifFacts, as_text, read_exif, upright_exif
from eigenpress.images.orientation import SIDEWAYS, upright
from eigenpress.images.page import Page, Tags
from eigenpress.picture import Picture

_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))(\d)""")
_XMP_RIGHTS = re.compile(r"<dc:rights>\s*<rdf:Alt>\s*<rdf:li[^>]*>([^<]*)")
_XMP_DATES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
_ISO_DATE = r"(\d{4})-(\d\d)-(\d\d)(?:T(\d\d:\d\d)(:\d\d)?[.\d]*([+-]\d\d:\d\d)?)?"
_IPTC_DATE, _IPTC_TIME, _IPTC_COPYRIGHT = 55, 60, 116
_NO_TAGS = Tags()
COPYRIGHT_TEXT, DATE_TEXT = "Copyright", "Creation Time"


def settle(page: Page, keep_metadata: bool) -> tuple[Picture, list[str]]:
    """The page upright with the metadata that it keeps, and the names of what it drops."""
    picture, tags = page.picture, page.tags
    if tags == _NO_TAGS:
        return picture, []
    if (facts := read_exif(tags.exif) if tags.exif else ExifFacts()) is None:
        facts, tags = ExifFacts(), replace(tags, exif=None, lost=[*tags.lost, "damaged EXIF"])
    if facts.resolution and _lacks_unit(tags):
        tags.set_resolution(*facts.resolution)
    kept = tags.kept | _credits(tags, facts)

    if facts.is_adobe_rgb and picture.mode == "RGB" and not picture.profile:
        picture = replace(picture, profile=adobe_rgb())  # Cameras name it, and embed nothing.

    orientation = tags.orientation or facts.orientation or _xmp_orientation(tags.xmp)
    pixels = upright(picture.pixels, orientation)
    if orientation in SIDEWAYS and "resolution" in kept:
        x, y, unit = kept["resolution"]
        kept["resolution"] = [y, x, unit]

    text = {k: v for k, v in tags.text.items() if k not in (COPYRIGHT_TEXT, DATE_TEXT)}
    dropped = list(tags.lost)
    if keep_metadata:
        private = {
            "exif": tags.exif and upright_exif(tags.exif),
            "xmp": tags.xmp and _XMP_ORIENTATION.sub(rb"\g<1>1", tags.xmp),
            "iptc": tags.iptc,
            "text": text,
        }
        kept |= {name: value for name, value in private.items() if value}
    else:
        dropped += facts.private
        found = {"GPS": b"GPSLatitude" in (tags.xmp or b""), "XMP": tags.xmp, "IPTC": tags.iptc}
        dropped += [name for name, value in (found | {"text": text}).items() if value]
    return replace(picture, pixels=pixels, metadata=picture.metadata | kept), dropped


def _lacks_unit(tags: Tags) -> bool:
    return "resolution" not in tags.kept or tags.kept["resolution"][2] == "none"


def _xmp_orientation(xmp: bytes | None) -> int:
    match = _XMP_ORIENTATION.search(xmp or b"")
    return int(match[2]) if match else 1


def _credits(tags: Tags, facts: ExifFacts) -> dict[str, Any]:
    """The capture date and the copyright, from the first place that states each."""
    xmp = (tags.xmp or b"").decode(errors="replace")
    rights = _XMP_RIGHTS.search(xmp)
    date, zone = (facts.taken, facts.zone) if facts.taken else _xmp_date(xmp)
    credits = {
        "date": date or _iptc_date(tags.iptc) or tags.text.get(DATE_TEXT) or facts.changed,
        "time_zone": zone,
        "copyright": facts.copyright
        or (rights and html.unescape(rights[1]).strip())
        or _iptc_field(tags.iptc, _IPTC_COPYRIGHT)
        or tags.text.get(COPYRIGHT_TEXT),
    }
    return {name: value for name, value in credits.items() if value}


def _xmp_date(xmp: str) -> tuple[str | None, str | None]:
    for name in _XMP_DATES if xmp else ():
        if match := re.search(f"""{name}(?:=["']|>){_ISO_DATE}""", xmp):
            year, month, day, time, seconds, zone = match.groups()
            return f"{year}:{month}:{day} {time or '00:00'}{seconds or ':00'}", zone
    return None, None


def _iptc_date(iptc: bytes | None) -> str | None:
    digits = _iptc_field(iptc, _IPTC_DATE) + (_iptc_field(iptc, _IPTC_TIME) or "000000")
    match = re.match(r"(\d{4})" + r"(\d\d)" * 5, digits)
    return match and "{}:{}:{} {}:{}:{}".format(*match.groups())


def _iptc_field(iptc: bytes | None, number: int) -> str:
    _, _, rest = (iptc or b"").partition(bytes([0x1C, 2, number]))
    return as_text(rest[2 : 2 + int.from_bytes(rest[:2])])

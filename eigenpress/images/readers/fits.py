"""FITS images, as telescopes write them. Pillow reads their bytes in the wrong order."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, Tags, still
from eigenpress.limits import Limits

_CARD, _BLOCK = 80, 2880
_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    position = total = 0
    lost: list[str] = []
    pages = []
    while data.startswith((b"SIMPLE", b"XTENSION"), position):
        cards, text, start = _header(data, position)
        axes = [int(cards[f"NAXIS{axis + 1}"]) for axis in range(int(cards["NAXIS"]))]
        dtype = np.dtype(_TYPES[int(cards["BITPIX"])])
        count = math.prod(axes) if axes else 0
        size = (count + int(cards.get("PCOUNT", 0))) * dtype.itemsize
        if min([size, *axes]) < 0:
            raise ImageError("the FITS file is damaged: a size is negative")
        position = start + _padded(size)
        if cards.get("ZIMAGE") == "T":
            raise ImageError("the FITS file is tile-compressed; unpack it with funpack first")
        if count and (len(axes) < 2 or cards.get("XTENSION", "IMAGE") != "IMAGE"):
            lost.append("FITS tables")
        elif count:
            limits.check_samples(total := total + count)
            if start + size > len(data):
                raise ImageError("the FITS file is cut short")
            planes = np.frombuffer(data, dtype, count, start).reshape(-1, axes[1], axes[0])
            pages.append(_page(planes, cards, Tags(text={"FITS header": text}, lost=lost)))
    yield from pages


def _padded(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _header(data: bytes, position: int) -> tuple[dict[str, str], str, int]:
    lines: list[str] = []
    for start in range(position, len(data), _CARD):
        line = data[start : start + _CARD].decode("latin-1").rstrip()
        if line == "END":
            valued = (line for line in lines if line[8:9] == "=")
            cards = {line[:8].strip(): line[9:].split("/")[0].strip(" '") for line in valued}
            return cards, "\n".join(lines), _padded(start + _CARD)
        lines.append(line)
    raise ImageError("the FITS file is cut short")


def _page(planes: NDArray[Any], cards: dict[str, str], tags: Tags) -> Page:
    zero, scale = (
        float(cards.get(k, v).replace("D", "E")) for k, v in (("BZERO", "0"), ("BSCALE", "1"))
    )
    blank = float(cards["BLANK"]) * scale + zero if "BLANK" in cards else None
    half = 1 << (8 * planes.itemsize - 1)
    if planes.dtype.kind == "i" and (zero, scale) == (half, 1):  # how FITS spells "unsigned"
        planes = planes.view(f">u{planes.itemsize}") ^ half
    elif (zero, scale) != (0, 1):
        planes = planes.astype(np.float64) * scale + zero
    if cards.get("ROWORDER") != "TOP-DOWN":
        planes = planes[:, ::-1]
    picture = still(np.moveaxis(planes, 0, -1), nodata=blank)
    return Page(replace(picture, mode="bands") if picture.has_alpha else picture, tags)

"""The `.eigp` container: pages of typed sections, between a version and a checksum."""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np

from eigenpress.container_names import MAGIC
from eigenpress.errors import FormatError, NewerFormatError
from eigenpress.kernels.entropy.fields import FieldReader, damaged, varints
from eigenpress.limits import Limits
from eigenpress.picture import Mode

VERSION: Final = 1
_CHECKSUM_BYTES = 4
FILE_OVERHEAD: Final = len(MAGIC) + 1 + _CHECKSUM_BYTES

HEADER, DETAILS, EXACT, LOSSY, ALPHA, MARKS = b"HDXLAM"
SECTION_NAMES: Final = {
    DETAILS: "details",
    EXACT: "exact",
    LOSSY: "lossy",
    ALPHA: "alpha",
    MARKS: "marks",
}

# A file stores positions in these two tables, so they may only grow at the end.
_CHANNELS: dict[Mode, int | None] = {
    "1": 1, "L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "CMYK": 4, "CMYKA": 5, "bands": None,
    "bandsA": None,
}  # fmt: skip
_MODES = list(_CHANNELS)
_DTYPES = [np.dtype(kind + size) for kind in "ui" for size in "1248"]
_DTYPES += [np.dtype("f" + size) for size in "248"]


@dataclass(frozen=True, kw_only=True)
class Page:
    """A run of frames that share a shape, as it is stored."""

    shape: tuple[int, int, int, int]
    """Frames, height, width and channels."""
    dtype: np.dtype[Any]
    mode: Mode
    bit_depth: int
    sections: dict[int, bytes] = field(default_factory=dict)

    @property
    def has_alpha(self) -> bool:
        return self.mode.endswith("A")

    @property
    def is_possible(self) -> bool:
        if len(self.shape) != 4 or self.mode not in _MODES or self.dtype not in _DTYPES:
            return False
        return (
            min(self.shape) > 0
            and _CHANNELS[self.mode] in (None, self.shape[3])
            and self.shape[3] > self.has_alpha
            and 1 <= self.bit_depth <= 8 * self.dtype.itemsize
        )

    @property
    def raw_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces()))

    def pieces(self) -> Iterator[bytes]:
        """Its bytes, in order. The sections are not copied, since they may be very large."""
        kinds = (_MODES.index(self.mode), _DTYPES.index(self.dtype), self.bit_depth)
        for tag, body in {HEADER: varints([*self.shape, *kinds]), **self.sections}.items():
            yield bytes([tag]) + varints([len(body)])
            yield body


def write(pages: Iterable[Page]) -> bytes:
    return seal(b"".join([MAGIC, bytes([VERSION]), *(p for page in pages for p in page.pieces())]))


def seal(contents: bytes) -> bytes:
    """`contents` followed by their checksum."""
    return contents + zlib.crc32(contents).to_bytes(_CHECKSUM_BYTES, "little")


def parse(data: bytes, limits: Limits) -> list[Page]:
    """The pages of a file that is whole and within `limits`. No pixel is decoded."""
    reader = FieldReader(_checked_contents(data))
    pages: list[Page] = []
    while reader.remaining:
        tag, body = reader.take(1)[0], bytes(reader.sized())
        if tag == HEADER:
            pages.append(_parse_header(body))
        elif tag in SECTION_NAMES:
            if not pages or tag in pages[-1].sections:
                raise damaged("a section is out of place")
            pages[-1].sections[tag] = body
        elif not bytes([tag]).islower():
            raise needs_later_release(f"section {tag}")
    if not pages:
        raise damaged("it holds no image")
    for page in pages:
        limits.check_shape(*page.shape)
        _check_sections(page)
    limits.check("max_samples", sum(math.prod(page.shape) for page in pages), "samples")
    return pages


def needs_later_release(what: str) -> NewerFormatError:
    return NewerFormatError(f"the file uses {what}, which needs a later release of Eigenpress")


def _checked_contents(data: bytes) -> bytes:
    if not data:
        raise FormatError("the file is empty")
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise FormatError("this is not a .eigp file")
    contents, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    if len(data) < FILE_OVERHEAD or zlib.crc32(contents) != int.from_bytes(checksum, "little"):
        raise FormatError("the file is damaged or cut short: its checksum is wrong")
    if (version := data[len(MAGIC)]) != VERSION:
        raise needs_later_release(f"version {version} of the format")
    return contents[len(MAGIC) + 1 :]


def _parse_header(body: bytes) -> Page:
    reader = FieldReader(body)
    frames, height, width, channels, mode, dtype, bit_depth = (reader.varint() for _ in range(7))
    reader.finish()
    if mode >= len(_MODES) or dtype >= len(_DTYPES):
        raise needs_later_release("an unknown kind of pixel")
    shape = (frames, height, width, channels)
    page = Page(shape=shape, dtype=_DTYPES[dtype], mode=_MODES[mode], bit_depth=bit_depth)
    if not page.is_possible:
        raise damaged("a header describes no possible image")
    return page


def _check_sections(page: Page) -> None:
    lossy = {LOSSY, ALPHA} if page.has_alpha else {LOSSY}
    if page.sections.keys() - {DETAILS} not in ({EXACT}, lossy, lossy | {MARKS}):
        raise damaged("a page lacks its pixels, or has them twice")

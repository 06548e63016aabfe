"""Opening `.eigp` files."""

import os
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from eigenpress.codec import container, decoder, lossy_section
from eigenpress.errors import FormatError, LimitError, OptionError
from eigenpress.kernels.device import Array
from eigenpress.library.trust import checked_device
from eigenpress.limits import Limits
from eigenpress.options import DeviceChoice, Options
from eigenpress.picture import Picture

Stored: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]
"""A `.eigp` file's bytes, or its path."""


def read(
    data: Stored,
    member: int | str | None = None,
    *,
    device: DeviceChoice = "cpu",
    limits: Limits | None = None,
) -> Picture:
    """The pixels of a file with their mode, profile, timing, names and further pages.

    `member`, a number or a name, decodes one frame or one image of a group without the others.
    """
    if isinstance(member, bool) or not isinstance(member, Integral | str | None):
        raise OptionError(f"member is a whole number or a name, not {member!r}")
    chosen = checked_device(Options(device=device).device)
    limits = limits or Limits.from_environment()
    try:
        return decoder.decode(_contents(data, limits), member, chosen, limits)
    except MemoryError as error:
        raise LimitError("there is not enough memory to decode the file") from error


def decompress(
    data: Stored,
    member: int | str | None = None,
    *,
    device: DeviceChoice = "cpu",
    limits: Limits | None = None,
) -> Array:
    """The pixels of a file: (height, width), (height, width, channels), or with frames first.

    On a GPU they are a CuPy array.
    """
    picture = read(data, member, device=device, limits=limits)
    if picture.more_pages:
        raise OptionError(
            "the file's pages differ in shape or type, so no one array holds them; "
            "choose one with member=, or get them all from read()"
        )
    frames, _, _, channels = picture.pixels.shape
    if frames > 1:
        return picture.pixels
    return picture.pixels[0] if channels > 1 else picture.pixels[0, ..., 0]


def describe(data: Stored, *, limits: Limits | None = None) -> dict[str, Any]:
    """What a file holds, as JSON values, without decoding any pixel."""
    limits = limits or Limits.from_environment()
    contents = _contents(data, limits)
    pages = container.parse(contents, limits)
    kept = decoder.details_of(pages)
    described = [_describe_page(*each) for each in zip(pages, kept, strict=True)]
    is_collection = decoder.is_collection(pages, kept)
    pixel_count = sum(page["frames"] * page["height"] * page["width"] for page in described)
    raw_bytes = sum(page.raw_bytes for page in pages)
    return {
        **{name: value for name, value in described[0].items() if name != "sections"},
        "frames": sum(page["frames"] for page in described),
        "version": container.VERSION,
        "compressed_bytes": len(contents),
        "bits_per_pixel": 8 * len(contents) / pixel_count,
        "ratio": raw_bytes / len(contents),
        "names": [name for each in kept for name in each["names"]] if is_collection else None,
        "pages": described,
    }


def _describe_page(page: container.Page, kept: dict[str, Any]) -> dict[str, Any]:
    lossy = page.sections.get(container.LOSSY)
    frames, height, width, channels = page.shape
    return {
        "width": width,
        "height": height,
        "channels": channels,
        "frames": frames,
        "dtype": str(page.dtype),
        "mode": page.mode,
        "bit_depth": page.bit_depth,
        "method": "exact" if lossy is None else lossy_section.parse(lossy, page)[0],
        "nodata": None if "nodata" not in kept else str(kept["nodata"]),
        "has_profile": "profile" in kept,
        "animated": "durations" in kept,
        "metadata": sorted(kept.get("metadata", ())),
        "sections": {container.SECTION_NAMES[tag]: len(b) for tag, b in page.sections.items()},
    }


def _contents(data: Stored, limits: Limits) -> bytes:
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    if not isinstance(data, str | os.PathLike):
        raise OptionError(f"give a .eigp file's bytes or path, not {type(data).__name__}")
    try:
        limits.check_file(Path(data).stat().st_size)
        return Path(data).read_bytes()
    except OSError as error:
        raise FormatError(f"{data} cannot be read: {error.strerror}") from error

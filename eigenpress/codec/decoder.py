"""Files in, pictures out: the decoder's one entry point."""

from dataclasses import replace
from typing import Any

from eigenpress.codec import container, details, exact, holes, lossy_section
from eigenpress.codec.alpha import with_alpha
from eigenpress.codec.container import ALPHA, DETAILS, EXACT, LOSSY, MARKS, Page
from eigenpress.errors import OptionError
from eigenpress.kernels.device import Array, Device
from eigenpress.limits import Limits
from eigenpress.picture import Picture


def decode(data: bytes, member: int | str | None, device: Device, limits: Limits) -> Picture:
    """The whole file, or the one frame with that number or name."""
    pages = container.parse(data, limits)
    kept = details_of(pages)
    if member is not None:
        number, frame = _find(member, pages, kept)
        return _picture(pages[number], kept[number], device, frame)
    first, *more = (_picture(*each, device) for each in zip(pages, kept, strict=True))
    if more and is_collection(pages, kept):
        return _joined([first, *more], device)
    return replace(first, more_pages=tuple(more))


def details_of(pages: list[Page]) -> list[dict[str, Any]]:
    return [details.decode(page.sections.get(DETAILS), page.shape[0]) for page in pages]


def is_collection(pages: list[Page], kept: list[dict[str, Any]]) -> bool:
    """Whether the frames of all pages are named images of one shape and type."""
    kinds = {(page.shape[1:], page.dtype, page.has_alpha) for page in pages}
    return len(kinds) == 1 and all("names" in each for each in kept)


def _find(member: int | str, pages: list[Page], kept: list[dict[str, Any]]) -> tuple[int, int]:
    before = 0
    for number, (page, each) in enumerate(zip(pages, kept, strict=True)):
        if member in each.get("names", ()):
            return number, each["names"].index(member)
        if not isinstance(member, str) and 0 <= member - before < page.shape[0]:
            return number, member - before
        before += page.shape[0]
    raise OptionError(f"the file has no member {member!r}; it holds 0 to {before - 1}")


def _picture(page: Page, kept: dict[str, Any], device: Device, frame: int | None = None) -> Picture:
    frames = range(page.shape[0]) if frame is None else range(frame, frame + 1)
    if EXACT in page.sections:
        pixels = device.put(exact.decode(page.sections[EXACT], page.shape, page.dtype, frames))
    else:
        pixels = _lossy_pixels(page, kept.get("nodata"), frames, device)
    fields = details.picture_fields(kept, frame)
    return Picture(pixels=pixels, mode=page.mode, bit_depth=page.bit_depth, **fields)


def _lossy_pixels(page: Page, declared: float | None, frames: range, device: Device) -> Array:
    method, layout, payload = lossy_section.parse(page.sections[LOSSY], page)
    nodata, marks = holes.nodata_sample(declared, page.dtype), None
    if MARKS in page.sections:
        marks = device.put(holes.unpack_marks(page.sections[MARKS], layout, frames, nodata))
    colour = lossy_section.method_named(method).decode(payload, layout, device.xp, frames)
    holes.restore(colour, marks, nodata)
    if not page.has_alpha:
        return colour
    alpha = exact.decode(page.sections[ALPHA], (*page.shape[:3], 1), page.dtype, frames)
    return with_alpha(colour, device.put(alpha))


def _joined(runs: list[Picture], device: Device) -> Picture:
    """One picture of a collection's pages. It keeps only the details that they all share."""
    first = max(runs, key=lambda run: run.bit_depth)
    return replace(
        first,
        pixels=device.xp.concatenate([run.pixels for run in runs]),
        names=tuple(name for run in runs for name in run.names or ()),
        durations=None,
        profile=first.profile if all(run.profile == first.profile for run in runs) else None,
        metadata=first.metadata if all(run.metadata == first.metadata for run in runs) else {},
    )

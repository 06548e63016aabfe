"""TIFF and BigTIFF in any layout, through tifffile."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, still
from eigenpress.images.readers.tiff_samples import interpreted, masked
from eigenpress.images.readers.tiff_tags import GEOTIFF, NODATA, PROFILE, raw_value, tags_of
from eigenpress.limits import Limits
from eigenpress.picture import Picture

# Bits, palette, extra samples, sample format and JPEG tables, then colour and place.
_NEEDED_TAGS = {258, 320, 338, 339, 347, PROFILE, NODATA, *GEOTIFF}
_RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        every = _linked_pages(file, data)
        pages = _full_size(every, data)
        stack = _packed_stack(file, every)
        sizes = [_checked_size(page, limits) for page in pages]
        limits.check_samples(stack.size if stack else sum(sizes))

        held: Page | None = None
        for page in pages:
            if held and page.is_mask and (clear := masked(held.picture, _samples(page))):
                held = Page(clear, held.tags)
                continue
            if held:
                yield held
            _require_segments(page, len(data))
            tags = tags_of(page, data)
            if len(pages) < len(every) or page.subifds:
                tags.lost.append("thumbnails or overviews")
            if _needs_libtiff(page):
                picture = _through_libtiff(data, page)
                tags.orientation = 1
            else:
                picture = interpreted(page, _samples(page, stack))
            profile = raw_value(page, data, PROFILE)
            held = Page(replace(picture, profile=profile or None), tags)
        if held:
            yield held


def _full_size(pages: list[Any], data: bytes) -> list[Any]:
    """The pages that are not previews. In a raw file the first page is only one."""
    if not pages:
        return []
    first = pages[0]
    inner = [_page_at(first.parent, link, 0) for link in first.subifds or ()]
    sensor = any(page.photometric in _RAW for page in (first, *inner))
    if sensor or first.is_dng or data[8:10] == b"CR":
        raise ImageError("this is a camera's raw file; develop it to TIFF or JPEG first")
    outer, inner = ([page for page in each if not page.is_reduced] for each in (pages, inner))
    return outer or inner or pages


def _linked_pages(file: Any, data: bytes) -> list[Any]:
    """tifffile would follow a circle of links for ever, and stop quietly at a broken one."""
    pages: dict[int, Any] = {}
    form = file.tiff
    link = struct.unpack_from(form.offsetformat, data, form.offsetsize)[0]
    while link and link not in pages:
        if link + form.tagnosize > len(data):
            raise ImageError("the TIFF is cut short")
        pages[link] = _page_at(file, link, len(pages))
        count = struct.unpack_from(form.tagnoformat, data, link)[0]
        end = link + form.tagnosize + count * form.tagsize
        starts = range(link + form.tagnosize, end, form.tagsize)
        codes = {struct.unpack_from(f"{form.byteorder}H", data, start)[0] for start in starts}
        # It also drops a tag whose value lies past the end.
        if any(code not in pages[link].tags for code in codes & _NEEDED_TAGS):
            raise ImageError("the TIFF is cut short")
        link = struct.unpack_from(form.offsetformat, data, end)[0]
    return list(pages.values())


def _page_at(file: Any, offset: int, index: int) -> Any:
    file.filehandle.seek(offset)
    return tifffile.TiffPage(file, index=index)


def _require_segments(page: Any, size: int) -> None:
    ends = (sum(span) for span in zip(page.dataoffsets, page.databytecounts, strict=False))
    # Some scanners overstate a last plain strip; tifffile finds a real gap in those itself.
    missing = not page.is_contiguous and max(ends, default=0) > size
    if missing or len(page.dataoffsets) < math.prod(page.chunked):
        raise ImageError("the TIFF is cut short")


def _packed_stack(file: Any, pages: list[Any]) -> Any:
    """The series of a file that describes one page and stores many, as ImageJ does past 4 GB."""
    if len(pages) != 1 or not (file.is_imagej or file.is_shaped or file.is_stk):
        return None
    series = file.series[0]
    declared = (file.imagej_metadata or {}).get("images", 0)
    if series.size < declared * pages[0].imagelength * pages[0].imagewidth:
        raise ImageError("the TIFF is cut short")
    return series if series.size > pages[0].size else None


def _checked_size(page: Any, limits: Limits) -> int:
    if page.dtype is None or page.dtype.kind == "c":
        raise ImageError(f"the TIFF's {page.bitspersample}-bit samples are of no supported type")
    channels = page.samplesperpixel + 2 * (page.photometric == PHOTOMETRIC.PALETTE)
    shape = (page.imagedepth, page.imagelength, page.imagewidth, channels)
    limits.check_shape(*shape)
    limits.check_samples(math.prod(page.chunks))
    return int(math.prod(shape))


def _samples(page: Any, stack: Any = None) -> NDArray[Any]:
    """The stored values as (frames, H, W, samples)."""
    planes, depth, height, width, interleaved = page.shaped
    values: NDArray[Any] = (
        (stack or page).asarray().reshape(-1, planes, depth, height, width, interleaved)
    )
    return np.moveaxis(values, 1, -1).reshape(-1, height, width, planes * interleaved)


def _needs_libtiff(page: Any) -> bool:
    """Whether tifffile would leave the colours as luma and chroma, or not decode them."""
    separate = page.planarconfig == tifffile.PLANARCONFIG.SEPARATE
    converted = page.compression in (*_JPEG, COMPRESSION.WEBP) and not separate
    ycbcr = page.photometric == PHOTOMETRIC.YCBCR and not converted
    planes = separate and page.photometric == PHOTOMETRIC.RGB and page.compression in _JPEG
    return bool(
        ycbcr or (planes and page.samplesperpixel == 3) or page.compression == COMPRESSION.OJPEG
    )


def _through_libtiff(data: bytes, page: Any) -> Picture:
    from PIL.TiffImagePlugin import TiffImageFile

    with TiffImageFile(io.BytesIO(data)) as image:
        image.seek(page.index)
        return still(np.asarray(image if image.mode == "L" else image.convert("RGB")))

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
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, full_scale, still, unpremultiplied
from eigenpress.images.readers.tiff_tags import PROFILE, nodata_of, raw_value, tags_of
from eigenpress.limits import Limits
from eigenpress.picture import Mode, Picture

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_COLOURS: dict[int, tuple[int, Mode, Mode]] = {
    PHOTOMETRIC.MINISWHITE: (1, "L", "LA"),
    PHOTOMETRIC.MINISBLACK: (1, "L", "LA"),
    PHOTOMETRIC.MASK: (1, "L", "LA"),
    PHOTOMETRIC.RGB: (3, "RGB", "RGBA"),
    PHOTOMETRIC.YCBCR: (3, "RGB", "RGBA"),
    PHOTOMETRIC.SEPARATED: (4, "CMYK", "CMYKA"),
}
"""For each interpretation: its channels, and its mode without and with alpha."""
_WITH_ALPHA: dict[Mode, Mode] = {plain: alpha for _, plain, alpha in _COLOURS.values()}


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        every = _linked_pages(file, data)
        _refuse_raw(every, data)
        pages = [page for page in every if not page.is_reduced] or every[:1]
        stack = _packed_stack(file, every)
        sizes = [_checked_size(page, limits) for page in pages]
        limits.check_samples(stack.size if stack else sum(sizes))

        held: Page | None = None
        for page in pages:
            if held and page.is_mask and (masked := _masked(held, page)):
                held = masked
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
                picture = _interpreted(page, _samples(page, stack))
            profile = raw_value(page, data, PROFILE)
            held = Page(replace(picture, profile=profile or None), tags)
        if held:
            yield held


def _refuse_raw(pages: list[Any], data: bytes) -> None:
    """A raw file is a TIFF whose first page is only a preview."""
    for first in pages[:1]:
        inner = [_page_at(first.parent, link, 0) for link in first.subifds or ()]
        sensor = any(page.photometric in _RAW for page in (first, *inner))
        if sensor or first.is_dng or data[8:10] == b"CR":
            raise ImageError("this is a camera's raw file; develop it to TIFF or JPEG first")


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


def _interpreted(page: Any, pixels: NDArray[Any]) -> Picture:
    photometric, depth, nodata = page.photometric, page.bitspersample, nodata_of(page)
    if 262 not in page.tags and depth != 1:  # Unstated, which tifffile takes as white at zero.
        photometric = PHOTOMETRIC.RGB if pixels.shape[-1] == 3 else PHOTOMETRIC.MINISBLACK
    if photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return _looked_up(pixels, page.colormap, nodata)
    if isinstance(depth, tuple):  # 5-6-5 and the like, which tifffile has scaled
        depth = 8 * pixels.itemsize
    if depth < 8:
        pixels = np.rint(np.arange(2**depth) * 255 / (2**depth - 1)).astype("u1")[pixels.view("u1")]
    bilevel = depth == 1 and pixels.shape[-1] == 1
    depth = depth if pixels.dtype == np.uint16 else 8 * pixels.itemsize

    colours, plain, with_alpha = _COLOURS.get(photometric, (0, "bands", "bandsA"))
    extras, channels = tuple(page.extrasamples), pixels.shape[-1]
    if not extras and plain == "RGB" and channels == 4:  # as libtiff reads it
        extras = (EXTRASAMPLE.UNASSALPHA,)
    alpha = bool(extras) and extras[-1] in _ALPHAS
    mode = with_alpha if alpha else plain
    metadata: dict[str, Any] = {}
    if channels - alpha != colours:
        mode = "bandsA" if alpha else "bands"
        if photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.YCBCR):
            metadata["photometric"] = int(photometric)
    if alpha and extras[-1] == EXTRASAMPLE.ASSOCALPHA:
        pixels = unpremultiplied(pixels, full_scale(pixels.dtype, depth))
    if photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u" and mode[0] == "L":
        white = (1 << depth) - 1
        pixels[..., 0] = white - pixels[..., 0]
        nodata = None if nodata is None else white - nodata
    elif photometric == PHOTOMETRIC.MINISWHITE:
        metadata["photometric"] = int(photometric)
    elif photometric == PHOTOMETRIC.CIELAB and pixels.dtype.kind == "u":
        pixels[..., 1:3] ^= 1 << (depth - 1)  # Signed a and b would jump at grey.
    if bilevel:
        mode, depth = "1", 1
    return Picture(pixels=pixels, mode=mode, bit_depth=depth, nodata=nodata, metadata=metadata)


def _looked_up(pixels: NDArray[Any], colormap: NDArray[Any], nodata: float | None) -> Picture:
    table = colormap.T
    if table.max() < 256:
        table = table.astype(np.uint8)
    elif not (table % 256).any() or not (table % 257).any():  # 8 bits, widened either way
        table = (table >> 8).astype(np.uint8)
    indices = pixels[..., 0].astype(np.uint16)
    planes, opaque = [table[indices]], np.iinfo(table.dtype).max
    if pixels.shape[-1] > 1:
        scale = opaque / np.iinfo(pixels.dtype).max
        planes.append(np.rint(pixels[..., 1:2] * scale).astype(table.dtype))
    elif nodata is not None:
        planes.append((indices[..., None] != nodata) * table.dtype.type(opaque))
    colours = np.concatenate(planes, axis=-1)
    return replace(still(colours[0]), pixels=colours)


def _masked(held: Page, mask: Any) -> Page | None:
    """The page with the mask that follows it as its alpha, if it fits."""
    picture, valid = held.picture, _samples(mask) != 0
    if picture.has_alpha or picture.mode == "1" or valid.shape != (*picture.pixels.shape[:3], 1):
        return None
    dtype = picture.pixels.dtype
    alpha = valid * dtype.type(full_scale(dtype, picture.bit_depth))
    pixels = np.concatenate([picture.pixels, alpha], axis=-1)
    mode = _WITH_ALPHA.get(picture.mode, "bandsA")
    return Page(replace(picture, pixels=pixels, mode=mode), held.tags)

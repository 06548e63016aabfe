"""What a TIFF's stored samples mean: grey, colours, inks, alpha or bands."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from eigenpress.errors import ImageError
from eigenpress.images.page import full_scale, still, unpremultiplied
from eigenpress.images.readers.tiff_tags import nodata_of
from eigenpress.picture import Mode, Picture

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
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


def interpreted(page: Any, pixels: NDArray[Any]) -> Picture:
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
    if len(extras) >= channels:
        raise ImageError("the TIFF is damaged: it has no channel but extra ones")
    if not extras and plain == "RGB" and channels == 4:  # as libtiff reads it
        extras = (EXTRASAMPLE.UNASSALPHA,)
    alpha = any(extra in _ALPHAS for extra in extras)
    if alpha and extras[-1] not in _ALPHAS:  # Editors put saved selections after it.
        turn = next(place for place, extra in enumerate(extras) if extra in _ALPHAS) + 1
        pixels[..., -len(extras) :] = np.roll(pixels[..., -len(extras) :], -turn, axis=-1)
        extras = extras[turn:] + extras[:turn]
    mode = with_alpha if alpha else plain
    metadata: dict[str, Any] = {}
    if channels - alpha != colours:
        mode = "bandsA" if alpha else "bands"
        if photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.YCBCR):
            metadata["photometric"] = int(photometric)
    if alpha and extras[-1] == EXTRASAMPLE.ASSOCALPHA:
        tinted = [*range(colours or channels - 1), -1]
        pixels[..., tinted] = unpremultiplied(pixels[..., tinted], full_scale(pixels.dtype, depth))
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


def masked(picture: Picture, mask: NDArray[Any]) -> Picture | None:
    """The picture with the mask that follows it as its alpha, if it fits."""
    valid = mask != 0
    if picture.has_alpha or picture.mode == "1" or valid.shape != (*picture.pixels.shape[:3], 1):
        return None
    dtype = picture.pixels.dtype
    alpha = valid * dtype.type(full_scale(dtype, picture.bit_depth))
    pixels = np.concatenate([picture.pixels, alpha], axis=-1)
    mode = _WITH_ALPHA.get(picture.mode, "bandsA")
    return replace(picture, pixels=pixels, mode=mode)

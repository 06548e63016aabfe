"""Writing a picture as an ordinary image file."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from eigenpress.errors import EigenpressError, OptionError, OutputError
from eigenpress.images.colour import is_high_dynamic_range
from eigenpress.kernels.device import to_host
from eigenpress.picture import Mode, Picture

SUFFIXES = {"png": ".png", "tiff": ".tif", "jpeg": ".jpg", "webp": ".webp"}
_ALIASES = {"tif": "tiff", "jpg": "jpeg"}
_OPAQUE: dict[Mode, Mode] = {"LA": "L", "RGBA": "RGB"}
_HOLDS = {
    "png": {"alpha", "animation", "deep", "HDR"},
    "jpeg": {"CMYK"},
    "webp": {"alpha", "animation"},
}


def encode(
    picture: Picture, format: str | None = None, quality: int | None = None
) -> tuple[bytes, str]:
    """The file's bytes and its suffix: PNG if that holds the picture, else TIFF, or as asked.

    A format that would lose any part of the picture is an `OutputError`. WebP is lossless
    unless it is given a `quality`; JPEG's is 95 by default.
    """
    if format is None:
        # PNG would rescale 10 or 12 bits to 16, but TIFF has no way to say HDR.
        rescaled = 8 < picture.bit_depth < 16 and not is_high_dynamic_range(picture)
        format = "tiff" if _lost_in("png", picture) or rescaled else "png"
    format = _ALIASES.get(format.lower(), format.lower())
    if format not in SUFFIXES:
        raise OptionError(f"format is one of {', '.join(SUFFIXES)}, not {format!r}")
    first, *rest = (replace(run, pixels=to_host(run.pixels)) for run in picture.runs)
    picture = replace(first, more_pages=tuple(rest))
    if format == "jpeg":
        picture = _without_idle_alpha(picture)
    if lost := _lost_in(format, picture):
        other = "tiff" if _lost_in("png", picture) else "png"
        raise OutputError(f"{format.upper()} cannot hold this image's {lost}; write it as {other}")
    writer = import_module(f"eigenpress.images.writers.{format}")
    arguments = (quality,) if format in ("jpeg", "webp") else ()
    try:
        return writer.write(picture, *arguments), SUFFIXES[format]
    except EigenpressError:
        raise
    except Exception as error:  # Metadata can be anything that a caller or a file put there.
        raise OutputError(f"the image cannot be written as {format.upper()}: {error!r}") from error


def _without_idle_alpha(picture: Picture) -> Picture:
    """Screenshots often have an alpha channel that hides nothing."""
    if picture.mode not in _OPAQUE or picture.pixels[..., -1].min() != 255:
        return picture
    return replace(picture, pixels=picture.pixels[..., :-1], mode=_OPAQUE[picture.mode])


def _lost_in(format: str, picture: Picture) -> str | None:
    """The first feature of the picture that the format has no place for."""
    if format == "tiff":  # It is the last resort, so it refuses only what PNG would take.
        better_as_png = is_high_dynamic_range(picture) and not _lost_in("png", picture)
        return "high dynamic range" if better_as_png else None
    frames, _, _, channels = picture.pixels.shape
    dtype, animated = picture.pixels.dtype, picture.durations is not None
    features = (
        ("pages", "pages", picture.more_pages or (frames > 1 and not animated)),
        ("animation", f"{frames} frames", frames > 1),
        ("bands", f"{channels} bands", picture.mode.startswith("bands")),
        ("CMYK", "CMYK inks", picture.mode.startswith("CMYK")),
        ("samples", f"{dtype} samples", dtype not in (np.uint8, np.uint16)),
        ("deep", f"{picture.bit_depth}-bit samples", dtype == np.uint16),
        ("alpha", "transparency", picture.has_alpha),
        ("HDR", "high dynamic range", is_high_dynamic_range(picture)),
        ("map", "georeferencing", "geotiff" in picture.metadata),
        ("map", "no-data value", picture.nodata is not None),
        ("scale", "physical scale", "unit=" in str(picture.metadata.get("imagej"))),
    )
    return next((text for name, text, has in features if has and name not in _HOLDS[format]), None)

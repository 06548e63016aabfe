"""From whatever a caller holds to an upright `Picture`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from eigenpress.errors import EigenpressError, ImageError, LimitError, NotAnImageError, OptionError
from eigenpress.images.arrays import picture_of_array
from eigenpress.images.metadata import settle
from eigenpress.images.page import Page
from eigenpress.images.signatures import HEAD_BYTES, format_of
from eigenpress.images.sources import open_file, read_in_memory
from eigenpress.limits import Limits
from eigenpress.picture import Picture

_PER_PAGE = ("resolution", "geotiff", "photometric")


@dataclass(frozen=True)
class Loaded:
    picture: Picture
    source_bytes: int
    """The size of the file, or of the samples where there is no file."""
    metadata_dropped: list[str] = field(default_factory=list)


def load(source: Any, *, limits: Limits | None = None, keep_metadata: bool = False) -> Loaded:
    """Read a path, a file's bytes, an open file, a Pillow image, an array or a `Picture`."""
    limits = limits or Limits.from_environment()
    if isinstance(source, Loaded):
        return source
    if isinstance(source, Picture):
        if len(shape := getattr(source.pixels, "shape", ())) != 4:
            raise ImageError(f"a Picture's pixels are an array of (frames, H, W, C), not {shape}")
        limits.check_shape(*shape)
        return Loaded(source, _sample_bytes(source))
    if hasattr(source, "dtype") and hasattr(source, "shape"):
        picture = picture_of_array(source, limits)
        return Loaded(picture, _sample_bytes(picture))
    is_file = not hasattr(source, "getbands")  # Asking Pillow would mean importing it.
    data = _bytes_of(source, limits) if is_file else b""
    try:
        if is_file:
            pages = _reader(format_of(data[:HEAD_BYTES]) or "general").read(data, limits)
        else:
            pages = _reader("general").pages_of(source, limits)
        picture, dropped = assemble(pages, keep_metadata)
    except (EigenpressError, ImportError):
        raise
    except MemoryError as error:
        raise LimitError("there is not enough memory to read the image") from error
    except NotImplementedError as error:
        raise ImageError(f"the file uses a feature that cannot be read ({error})") from error
    except Exception as error:  # Decoders raise every kind of error on a bad file.
        raise ImageError(f"the file is damaged or cut short ({error})") from error
    return Loaded(picture, len(data) or _sample_bytes(picture), dropped)


def _reader(name: str) -> Any:
    return import_module(f"eigenpress.images.readers.{name}")


def _sample_bytes(picture: Picture) -> int:
    return sum(int(run.pixels.nbytes) for run in picture.runs)


def _bytes_of(source: Any, limits: Limits) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open_file(source) as file:
            limits.check_file(os.fstat(file.fileno()).st_size)
            source = read_in_memory(file)
    elif hasattr(source, "read"):
        source = source.read()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise OptionError(
            f"an image is a path, bytes, a Pillow image or an array, not {type(source).__name__}"
        )
    limits.check_file(len(source))
    if not source:
        raise NotAnImageError("the file is empty")
    return bytes(source)


def assemble(pages: Iterable[Page], keep_metadata: bool) -> tuple[Picture, list[str]]:
    """Upright pages joined into runs of frames, and the names of the metadata left out."""
    runs: list[list[Picture]] = []
    dropped: dict[str, None] = {}
    for page in pages:
        if page.picture.pixels.size == 0:
            raise ImageError("the image has no pixels")
        picture, left_out = settle(page, keep_metadata)
        if runs and _continues(runs[-1][0], picture):
            if any(runs[-1][0].metadata.get(k) != v for k, v in picture.metadata.items()):
                left_out.append("metadata of later pages")
            runs[-1].append(picture)
        else:
            runs.append([picture])
        dropped |= dict.fromkeys(left_out)
    if not runs:
        raise ImageError("the file holds no image")
    first, *rest = map(_joined, runs)
    return replace(first, more_pages=tuple(rest)) if rest else first, list(dropped)


def _continues(first: Picture, page: Picture) -> bool:
    """Whether `page` can be a frame of `first`. Writers often tag only the first page."""
    pairs = [(first.metadata.get(key), page.metadata.get(key)) for key in _PER_PAGE]
    pairs += [(first.profile, page.profile)]
    return (
        first.pixels.shape[1:] == page.pixels.shape[1:]
        and (first.pixels.dtype, first.mode) == (page.pixels.dtype, page.mode)
        and first.bit_depth == page.bit_depth
        and all(later in (None, earlier) for earlier, later in pairs)
        # As text, so that NaN equals itself.
        and str(page.nodata) in ("None", str(first.nodata))
    )


def _joined(run: list[Picture]) -> Picture:
    # Loops would compile again for a strided array, and a result may be edited in place.
    if len(run) == 1 and run[0].pixels.flags.carray:
        return run[0]
    frames = [page.pixels for page in run]
    pixels = np.concatenate(frames) if len(frames) > 1 else frames[0]
    return replace(run[0], pixels=np.require(pixels, requirements=["C", "W", "A"]))

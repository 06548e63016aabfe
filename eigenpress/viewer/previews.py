"""Thumbnails, and the before, after and error views of one image. They carry no metadata."""

import base64
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from eigenpress.errors import OptionError
from eigenpress.images.colour import profile_of
from eigenpress.kernels.device import to_host
from eigenpress.picture import Picture
from eigenpress.viewer.display import Display, Samples, colour_channels, counted

THUMBNAIL_SIDE = 96
VIEW_SIDE = 1024

_RANGE_SAMPLE_SIDE = 256
_STRIP_SAMPLES = 2**22
_BACKDROP = (200, 200, 200)
_HEAT_STOPS = [(8, 6, 30), (86, 22, 110), (188, 56, 84), (248, 142, 16), (252, 252, 170)]
_HEAT_LEVELS = 32


def thumbnail(picture: Picture) -> bytes:
    """A small JPEG of the first frame. Its cost does not grow with the image."""
    # Averaging twice as many pixels looks smoother, and is cheap where they need no mapping.
    smooth = picture.pixels.dtype == np.uint8 and picture.mode in ("1", "L", "RGB", "RGBA")
    sample = _Frame(picture, 0).thinned(THUMBNAIL_SIDE * (2 if smooth else 1))
    image = Display.fit(picture, sample).render(sample)
    if max(image.size) > THUMBNAIL_SIDE:
        image = image.reduce(2)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image)
    return _saved(image.convert("RGB"), "JPEG", quality=80)


def preview(
    source: Picture | None, decoded: Picture, frame: int = 0, tile: tuple[int, int] | None = None
) -> bytes:
    """The JSON that the page shows: the whole frame, or the tile at (column, row)."""
    return json.dumps(Comparison(source, decoded, frame).view(tile)).encode()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@dataclass(frozen=True)
class _Frame:
    page: Picture
    index: int

    @classmethod
    def all_of(cls, picture: Picture) -> list["_Frame"]:
        return [cls(page, index) for page in picture.runs for index in range(len(page.pixels))]

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.page.pixels.shape[1:3]
        return width, height

    def cut(self, rows: slice, columns: slice) -> Samples:
        return np.asarray(to_host(self.page.pixels[self.index, rows, columns]))

    def thinned(self, side: int) -> Samples:
        every = slice(None, None, -(-max(self.size) // side))
        return self.cut(every, every)


class Comparison:
    """One frame before and after compression, as an overview and as tiles of real pixels."""

    def __init__(
        self, source: Picture | None, decoded: Picture, frame: int = 0, side: int = VIEW_SIDE
    ) -> None:
        frames = _Frame.all_of(decoded)
        if not 0 <= frame < len(frames):
            raise OptionError(f"frame is from 0 to {len(frames) - 1}, not {frame}")
        self._frames, self._side, self._after = len(frames), side, frames[frame]
        self._before = _Frame.all_of(source)[frame] if source else None
        self._display = Display.fit(self._after.page, self._after.thinned(_RANGE_SAMPLE_SIDE))
        self._largest_error, self.worst_place = self._find_worst() if source else (0.0, (0, 0))

    def view(self, tile: tuple[int, int] | None = None) -> dict[str, Any]:
        """An overview is shrunk to fit `side`. Real pixels are stored without loss."""
        width, height = self._after.size
        box = self._box_of(tile) if tile else (0, 0, width, height)
        shrink = 1 if tile else -(-max(width, height) // self._side)
        return {
            "width": width,
            "height": height,
            "frames": self._frames,
            "side": self._side,
            "box": box,
            "shrink": shrink,
            "note": self._display.note,
            "before": self._before and self._picture_url(self._before, box, shrink),
            "after": self._picture_url(self._after, box, shrink),
            "heat": self._before and self._heat_url(box, shrink),
            "heat_colours": _HEAT_STOPS,
            "largest_error": self._largest_error,
            "worst_place": self.worst_place,
        }

    def _box_of(self, tile: tuple[int, int]) -> tuple[int, int, int, int]:
        width, height = self._after.size
        left, top = (self._side * index for index in tile)
        if not (0 <= left < width and 0 <= top < height):
            raise OptionError(f"a {width}×{height} image has no tile at {tile}")
        return left, top, min(left + self._side, width), min(top + self._side, height)

    def _strips(self, box: tuple[int, int, int, int], shrink: int) -> list[tuple[slice, slice]]:
        """Runs of rows that bound memory, each a whole number of shrunken rows."""
        left, top, right, bottom = box
        row_samples = (right - left) * self._after.page.pixels.shape[-1]
        rows = shrink * max(1, _STRIP_SAMPLES // (row_samples * shrink))
        starts = range(top, bottom, rows)
        return [(slice(row, min(row + rows, bottom)), slice(left, right)) for row in starts]

    def _joined(
        self, box: tuple[int, int, int, int], shrink: int, draw: Callable[[slice, slice], Any]
    ) -> Image.Image:
        return Image.fromarray(np.concatenate([draw(*at) for at in self._strips(box, shrink)]))

    def _errors(self, rows: slice, columns: slice) -> Samples:
        """Each pixel's largest error over its channels."""
        assert self._before
        page = self._before.page
        before, after = self._before.cut(rows, columns), self._after.cut(rows, columns)
        valid, wide = counted(page, before), np.promote_types(before.dtype, np.float32)
        errors = np.zeros(before.shape[:2], wide)
        for channel in range(colour_channels(page)):
            with np.errstate(invalid="ignore", over="ignore"):
                apart = np.abs(np.subtract(before[..., channel], after[..., channel], dtype=wide))
            np.maximum(errors, apart, out=errors, where=valid[..., channel])
        return np.nan_to_num(errors, copy=False)

    def _find_worst(self) -> tuple[float, tuple[int, int]]:
        found = []
        for rows, columns in self._strips((0, 0, *self._after.size), 1):
            errors = self._errors(rows, columns)
            row, column = divmod(int(errors.argmax()), errors.shape[1])
            found.append((float(errors[row, column]), (column, rows.start + row)))
        return max(found)

    def _picture_url(self, frame: _Frame, box: tuple[int, int, int, int], shrink: int) -> str:
        def draw(rows: slice, columns: slice) -> Image.Image:
            return self._display.render(frame.cut(rows, columns)).reduce(shrink)

        page = self._after.page
        profile = profile_of(page) if page.mode.startswith("RGB") else None
        coding = {"lossless": True, "quality": 25} if shrink == 1 else {"quality": 92}
        data = _saved(
            self._joined(box, shrink, draw), "WEBP", icc_profile=profile, method=0, **coding
        )
        return data_url("image/webp", data)

    def _heat_url(self, box: tuple[int, int, int, int], shrink: int) -> str:
        def draw(rows: slice, columns: slice) -> Samples:
            errors = self._errors(rows, columns)
            # The largest of each block, so that shrinking hides no lone bad pixel.
            for axis in (0, 1) if shrink > 1 else ():
                errors = np.maximum.reduceat(errors, range(0, errors.shape[axis], shrink), axis)
            # Most errors are far below the largest, and a square root spreads them out.
            levels: Samples = np.sqrt(errors / (self._largest_error or 1)) * (_HEAT_LEVELS - 1)
            return levels.round().astype(np.uint8)

        image = self._joined(box, shrink, draw)
        image.putpalette(_heat_palette())
        return data_url("image/png", _saved(image, "PNG", compress_level=1))


def _heat_palette() -> bytes:
    places, stops = np.linspace(0, len(_HEAT_STOPS) - 1, _HEAT_LEVELS), range(len(_HEAT_STOPS))
    ramps = [np.interp(places, stops, channel) for channel in np.transpose(_HEAT_STOPS)]
    return np.stack(ramps, axis=-1).round().astype(np.uint8).tobytes()


def _saved(image: Image.Image, format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()

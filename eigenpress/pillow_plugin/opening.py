"""A `.eigp` file as a Pillow image."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from eigenpress.errors import EigenpressError
from eigenpress.images.colour import profile_of
from eigenpress.images.exif import PREFIX, exif_for
from eigenpress.library import describe, read
from eigenpress.picture import Picture
from eigenpress.pillow_plugin import FORMAT

_EIGHT_BIT_MODES = ("1", "L", "LA", "RGB", "RGBA", "CMYK")
_GREY_MODES = {"uint16": "I;16", "float16": "F", "float32": "F"}
_GREY_MODES |= dict.fromkeys(("int8", "int16", "int32"), "I")
_STORED_AS = {"I;16": "<u2", "I": "=i4", "F": "=f4"}


class EigenpressImageFile(ImageFile.ImageFile):
    """Frames, pages and the images of a group are all frames here. Pixels decode on first use."""

    format = FORMAT
    format_description = "Eigenpress"

    def _open(self) -> None:
        assert self.fp is not None
        self._data = self.fp.read()
        try:
            self._pages = describe(self._data)["pages"]
        except EigenpressError as error:
            raise OSError(str(error)) from error
        self._places = [
            (run, frame) for run, page in enumerate(self._pages) for frame in range(page["frames"])
        ]
        self.n_frames = len(self._places)
        self.is_animated = self.n_frames > 1
        self._picture: Picture | None = None
        self._show(0)

    def seek(self, frame: int) -> None:
        if self._seek_check(frame):
            self._show(frame)

    def tell(self) -> int:
        return self._frame

    def load(self) -> Any:
        if self.tile:
            run, frame = self._current()
            pixels = run.pixels[frame]
            if self.mode == "1":
                pixels = np.packbits(pixels[..., 0], axis=1)
            stored = np.ascontiguousarray(pixels, _STORED_AS.get(self.mode))
            if self.fp and self._exclusive_fp:
                self.fp.close()
            self.fp = io.BytesIO(stored.data)
        return super().load()

    def load_seek(self, position: int) -> None:
        """Defining this keeps Pillow from mapping the file as if it held raw pixels."""

    def _show(self, index: int) -> None:
        page = self._pages[self._places[index][0]]
        mode = _mode_of(page)
        self._frame, self._mode, self._size = index, mode, (page["width"], page["height"])
        self._im = None
        self.tile = [ImageFile._Tile("raw", (0, 0, *self.size), 0, mode)]
        # Callers read `info` before they load, and only decoding gives it.
        has_info = page["has_profile"] or page["animated"] or page["metadata"]
        self.info = _info_of(*self._current()) if has_info else {}

    def _current(self) -> tuple[Picture, int]:
        if self._picture is None:
            Image._decompression_bomb_check(self.size)
            try:
                self._picture = read(self._data)
            except EigenpressError as error:
                raise OSError(str(error)) from error
        run, frame = self._places[self._frame]
        return self._picture.runs[run], frame


def _mode_of(page: dict[str, Any]) -> str:
    if page["dtype"] == "uint8" and page["mode"] in _EIGHT_BIT_MODES:
        return str(page["mode"])
    if page["channels"] == 1 and page["dtype"] in _GREY_MODES:
        return _GREY_MODES[page["dtype"]]
    raise OSError(
        f"Pillow has no mode for {page['channels']} channels of {page['dtype']}; "
        "use eigenpress.decompress"
    )


def _info_of(picture: Picture, frame: int) -> dict[Any, Any]:
    *dpi, unit = picture.metadata.get("resolution", [None])
    exif = exif_for(picture.metadata)
    info = {
        "icc_profile": profile_of(picture),
        "exif": exif and PREFIX + exif,
        "xmp": picture.metadata.get("xmp"),
        "dpi": tuple(dpi) if unit == "inch" else None,
        "duration": picture.durations and picture.durations[frame],
        "loop": picture.loop,
    }
    return {name: value for name, value in info.items() if value is not None}

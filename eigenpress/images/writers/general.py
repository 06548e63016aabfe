"""What the writers that go through Pillow share."""

import io
from typing import Any

import numpy as np
from PIL import Image

from eigenpress.errors import OutputError
from eigenpress.images.colour import profile_of
from eigenpress.images.exif import PREFIX, exif_for
from eigenpress.picture import Picture


def saved(picture: Picture, format: str, longest_side: int, **settings: Any) -> bytes:
    """An 8-bit picture with its profile and metadata, as Pillow saves it."""
    _, height, width, _ = picture.pixels.shape
    if max(height, width) > longest_side:
        raise OutputError(f"{format} cannot hold a side past {longest_side:,}; write it as png")
    mode = "L" if picture.mode == "1" else picture.mode
    first, *rest = (
        Image.frombytes(mode, (width, height), np.ascontiguousarray(frame).data)
        for frame in picture.pixels
    )
    exif = exif_for(picture.metadata, with_resolution=True)
    found = {
        "exif": exif and PREFIX + exif,
        "xmp": picture.metadata.get("xmp"),
        "icc_profile": profile_of(picture),
        "append_images": rest,
    }
    file = io.BytesIO()
    try:
        first.save(file, format, **settings, **{key: v for key, v in found.items() if v})
    except (OSError, ValueError) as error:
        raise OutputError(f"{format} cannot hold this image: {error}; write it as png") from error
    return file.getvalue()

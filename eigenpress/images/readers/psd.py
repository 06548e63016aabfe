"""The merged image of a Photoshop file."""

import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL.PsdImagePlugin import PsdImageFile

from eigenpress.errors import ImageError
from eigenpress.images.page import Page, Tags, unpremultiplied
from eigenpress.images.readers.general import current_page
from eigenpress.limits import Limits

_RESOLUTION, _IPTC, _EXIF, _XMP = 1005, 1028, 1058, 1060


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    if data[5] != 1 or data[23] > 8:
        raise ImageError("a large or deep Photoshop document cannot be read; save it as TIFF")
    image = PsdImageFile(io.BytesIO(data))
    limits.check_shape(1, image.height, image.width, len(image.getbands()))
    found = {code: body for code, _, body in image.resources}
    tags = Tags(exif=found.get(_EXIF), xmp=found.get(_XMP), iptc=found.get(_IPTC), orientation=1)
    if stated := found.get(_RESOLUTION):
        x, y = (int.from_bytes(stated[at : at + 4]) / 65536 for at in (0, 8))
        tags.set_resolution(x, y, 1)
    picture = current_page(image).picture
    if (layers := _layer_count(data)) not in (-1, 0, 1):
        tags.lost.append("layers")
    if picture.mode == "RGBA" and layers < 0:
        # The merged colours are laid over white, so their distance from white is premultiplied.
        flip = np.array([255, 255, 255, 0], np.uint8)
        distance = picture.pixels ^ flip
        # ImageMagick leaves them straight, which shows as a distance greater than alpha.
        if (distance[..., :3].max(-1) <= distance[..., 3] + np.uint16(1)).all():
            picture = replace(picture, pixels=unpremultiplied(distance, 255) ^ flip)
    elif int.from_bytes(data[12:14]) > len(image.getbands()):
        tags.lost.append("extra channels")
    yield Page(picture, tags)


def _layer_count(data: bytes) -> int:
    """Negative where the first extra channel is the merged image's transparency."""
    position = 26
    for _ in ("colour data", "resources"):
        position += 4 + int.from_bytes(data[position : position + 4])
    if not all(int.from_bytes(data[at : at + 4]) for at in (position, position + 4)):
        return 0
    return int.from_bytes(data[position + 8 : position + 10], signed=True)

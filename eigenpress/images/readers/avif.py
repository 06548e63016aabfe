"""AVIF. Pillow reads its headers, but would narrow 10 and 12 bits to 8."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from eigenpress.images.page import Page, still
from eigenpress.images.readers.boxes import note_colour, top_boxes
from eigenpress.images.readers.general import pages_of, tags_of
from eigenpress.limits import Limits

_DEEP, _TWELVE_BITS = 0x40, 0x20


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    boxes = b"".join(body for kind, body in top_boxes(data) if kind in (b"meta", b"moov"))
    for size in re.findall(rb"ispe\0\0\0\0(.{8})", boxes, re.DOTALL):
        limits.check_shape(1, int.from_bytes(size[4:]), int.from_bytes(size[:4]), 1)
    image = AvifImageFile(io.BytesIO(data))
    limits.check_shape(image.n_frames, image.height, image.width, len(image.mode))
    flags = [found[0] for found in re.findall(rb"av1C\x81.(.)", boxes, re.DOTALL)]
    deep = any(flag & _DEEP for flag in flags)
    if deep and image.n_frames == 1:
        picture = still(imagecodecs.avif_decode(data), profile=image.info.get("icc_profile"))
        tags = tags_of(image)
    else:
        (page,) = pages_of(image, limits)
        picture, tags = page.picture, page.tags
        if deep:
            frames = imagecodecs.avif_decode(data)
            pixels = frames.reshape(*picture.pixels.shape[:3], -1)
            picture = replace(picture, pixels=pixels, mode=still(pixels[0]).mode)
    if picture.pixels.dtype == np.uint16:
        picture = replace(picture, bit_depth=12 if any(f & _TWELVE_BITS for f in flags) else 10)
    # Pillow restates the container's rotation in EXIF, and XMP has no say.
    tags.orientation = image.getexif().get(274, 1) if tags.exif else 1
    note_colour(tags, boxes, picture.profile is not None)
    yield Page(picture, tags)

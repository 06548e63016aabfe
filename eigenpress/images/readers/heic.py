"""HEIC, through the optional pi-heif."""

import io
from collections.abc import Iterator

import numpy as np

from eigenpress.errors import ImageError
from eigenpress.images.exif import PREFIX
from eigenpress.images.page import Page, Tags, full_scale, still, unpremultiplied
from eigenpress.images.readers.boxes import note_colour, top_boxes
from eigenpress.limits import Limits


def read(data: bytes, limits: Limits) -> Iterator[Page]:
    try:
        import pi_heif
    except ImportError as error:
        raise ImageError("reading HEIC needs an extra: pip install 'eigenpress[heic]'") from error
    file = pi_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    images = sorted(file, key=lambda image: not image.info["primary"])
    limits.check_samples(sum(i.size[0] * i.size[1] * len(i.mode.split(";")[0]) for i in images))
    boxes = dict(top_boxes(data))
    for image in images:
        info = image.info
        # A copy: pi-heif frees its buffer with the image, whoever still views it.
        pixels = np.asarray(image)[:, : image.size[0]].copy()
        if image.premultiplied_alpha:
            pixels = unpremultiplied(pixels, full_scale(pixels.dtype, info["bit_depth"]))
        # libheif has applied the container's rotation, which EXIF only repeats.
        exif = (info["exif"] or b"").removeprefix(PREFIX)
        tags = Tags(exif=exif, xmp=info.get("xmp"), orientation=1)
        profile = info.get("icc_profile") or None
        note_colour(tags, boxes[b"meta"], profile is not None)
        if b"moov" in boxes:
            tags.lost.append("video track")
        yield Page(still(pixels, bit_depth=info["bit_depth"], profile=profile), tags)

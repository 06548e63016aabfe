"""A Pillow image as a `.eigp` file."""

from dataclasses import fields, replace
from typing import Any

from PIL import Image

from eigenpress.errors import OptionError
from eigenpress.images.loading import assemble
from eigenpress.images.readers.general import current_page, pages_of
from eigenpress.library import compress
from eigenpress.limits import Limits
from eigenpress.options import TARGETS, Options
from eigenpress.picture import Picture

_OVERRIDES = ("icc_profile", "exif", "xmp", "dpi")


def compressed(image: Image.Image, every_frame: bool) -> bytes:
    """Takes the fields of `Options`, and Pillow's usual keywords for frames and metadata."""
    given = image.encoderinfo
    options = {field.name: given[field.name] for field in fields(Options) if field.name in given}
    if "quality" in given and not options.keys() & set(TARGETS):
        raise OptionError("Eigenpress has no quality; give a target, such as psnr=38")
    if given.get("lossless") and not options.keys() & set(TARGETS):
        options["max_error"] = 0

    limits, own_info = Limits.from_environment(), image.info
    image.info = own_info | {name: given[name] for name in _OVERRIDES if name in given}
    if isinstance(exif := image.info.get("exif"), Image.Exif):
        image.info["exif"] = exif.tobytes()
    try:
        images = [image, *given.get("append_images", ())]
        pages = (page for each in images for page in pages_of(each, limits))
        keep = options.get("keep_metadata") is True
        picture, _ = assemble(pages if every_frame else [current_page(image)], keep)
    finally:
        image.info = own_info
    return compress(_timed(picture, given), limits=limits, **options).data


def _timed(picture: Picture, given: dict[str, Any]) -> Picture:
    frames = len(picture.pixels)
    durations = given.get("duration", picture.durations)
    if durations is None or frames == 1:
        return picture
    if not isinstance(durations, list | tuple):
        durations = [durations] * frames
    if len(durations) != frames:
        raise OptionError(f"give one duration, or one for each of the {frames} frames")
    loop = given.get("loop", picture.loop or 0)
    return replace(picture, durations=tuple(map(float, durations)), loop=loop)

"""WebP, on request."""

from eigenpress.images.writers.general import saved
from eigenpress.picture import Picture

_LONGEST_SIDE = 16383
# For lossless files "quality" is effort. More than this costs much time for few bytes.
_LOSSLESS = {"lossless": True, "quality": 25, "method": 2, "exact": True}


def write(picture: Picture, quality: int | None) -> bytes:
    settings: dict[str, object] = dict(_LOSSLESS if quality is None else {"quality": quality})
    if picture.durations and len(picture.durations) > 1:
        durations = [round(duration) for duration in picture.durations]
        settings |= {"save_all": True, "duration": durations, "loop": picture.loop or 0}
    return saved(picture, "WEBP", _LONGEST_SIDE, **settings)

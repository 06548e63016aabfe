"""JPEG, on request."""

from eigenpress.errors import OutputError
from eigenpress.images.jpeg_segments import iptc_segment
from eigenpress.images.writers.general import saved
from eigenpress.picture import Picture

_LONGEST_SIDE, _MOST_IPTC_BYTES = 65500, 65500


def write(picture: Picture, quality: int | None) -> bytes:
    metadata = picture.metadata
    if len(iptc := metadata.get("iptc", b"")) > _MOST_IPTC_BYTES:
        raise OutputError("JPEG cannot hold this much IPTC metadata; write it as png")
    x, y, unit = metadata.get("resolution", (0, 0, "none"))
    return saved(
        picture,
        "JPEG",
        _LONGEST_SIDE,
        quality=quality or 95,
        subsampling="4:4:4",
        dpi=(x, y) if unit == "inch" and max(x, y) < 2**16 else (0, 0),
        comment="\n".join(metadata.get("text", {}).values()).encode(),
        extra=iptc and iptc_segment(iptc),
    )

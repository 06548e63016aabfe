"""Pixels together with what is needed to show them as they were meant."""

from dataclasses import dataclass, field
from typing import Any, Literal

Mode = Literal["1", "L", "LA", "RGB", "RGBA", "CMYK", "CMYKA", "bands", "bandsA"]


@dataclass(frozen=True, kw_only=True)
class Picture:
    """An upright image, or a run of frames that share a shape.

    `pixels` is a numpy or CuPy array of (frames, height, width, channels) in native byte order.
    Mode "1" holds 0 and 255 in uint8. Alpha is the last channel, and is never premultiplied.
    """

    pixels: Any
    mode: Mode
    bit_depth: int
    nodata: float | None = None
    profile: bytes | None = None
    durations: tuple[float, ...] | None = None
    """Milliseconds for each frame of an animation."""
    loop: int | None = None
    names: tuple[str, ...] | None = None
    """A name for each frame, where the frames are a collection of images."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """What else reaches the reconstruction, by name. Each value is JSON, or bytes."""
    more_pages: tuple["Picture", ...] = ()
    """Later pages of the same file, from the first whose shape or type differs."""

    @property
    def has_alpha(self) -> bool:
        return self.mode.endswith("A")

    @property
    def runs(self) -> tuple["Picture", ...]:
        """This picture and its later pages."""
        return (self, *self.more_pages)

"""What goes into the encoder and what comes out, for an image and for each of its pages."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from eigenpress.codec.container import Page
from eigenpress.codec.method import Coded
from eigenpress.kernels.metrics import ErrorSums
from eigenpress.picture import Picture


@dataclass(frozen=True, kw_only=True)
class Input:
    """An image to compress, with what its report says of where it came from."""

    name: str
    picture: Picture
    source_bytes: int | None = None
    metadata_dropped: list[str] = field(default_factory=list)
    seconds: float = 0.0
    """The time that loading it took."""
    is_borrowed: bool = False
    """Whether the caller may change the pixels afterwards, so that a result needs its own copy."""

    @property
    def samples(self) -> int:
        return sum(page.pixels.size for page in self.picture.runs)


@dataclass(frozen=True, kw_only=True)
class Order:
    """A page to code. `blank` is its header and details, with no pixels yet."""

    picture: Picture
    blank: Page
    budget: int | None = None
    """The most bytes that the whole page may take. Past it, the page is as small as it can be."""


@dataclass(kw_only=True)
class Outcome:
    """A coded page, with the pixels that decoding it gives."""

    page: Page
    decoded: Any
    method: str
    device: str
    peaks: list[float]
    counts: list[int]
    """Like `peaks`, for each frame: how many samples count."""
    coded: Coded | None = None
    sums: ErrorSums | None = None
    """Each is (frames, channels). An exact page has none."""
    ssims: NDArray[Any] | None = None
    """For each frame, where it was cheapest to measure it at once."""

    @property
    def size(self) -> int:
        return self.page.size

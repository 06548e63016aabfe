"""From whatever a caller passes to a named picture."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenpress.codec.work import Input
from eigenpress.images import Loaded, load
from eigenpress.limits import Limits
from eigenpress.picture import Picture

_ENCODED = (str, os.PathLike, bytes)


@dataclass(frozen=True)
class Source:
    """An image that is not loaded yet: anything that `load` takes, or a callable that gives it."""

    name: str
    image: Any

    @classmethod
    def of(cls, item: Any, default_name: str) -> "Source":
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str | os.PathLike):
            return cls(os.fspath(item[0]), item[1])
        return cls(Path(item).name if isinstance(item, str | os.PathLike) else default_name, item)

    @property
    def can_wait(self) -> bool:
        """Whether it will be the same later. A camera or a GIF reader refills one buffer."""
        return isinstance(self.image, _ENCODED) or callable(self.image)

    def take(self, limits: Limits, keep_metadata: bool, may_borrow: bool = False) -> Input:
        """Load it. A caller that waits for the result `may_borrow`, which lowers peak memory."""
        started = time.perf_counter()
        image = self.image() if callable(self.image) else self.image
        loaded = load(image, limits=limits, keep_metadata=keep_metadata)
        is_own = isinstance(image, (*_ENCODED, Loaded))
        is_borrowed = may_borrow and not is_own and all(map(_is_plain, loaded.picture.runs))
        return Input(
            name=self.name,
            picture=loaded.picture if is_own or is_borrowed else _copied(loaded.picture),
            source_bytes=loaded.source_bytes,
            metadata_dropped=list(loaded.metadata_dropped),
            seconds=time.perf_counter() - started,
            is_borrowed=is_borrowed,
        )


def _is_plain(picture: Picture) -> bool:
    """The loops would compile again for a strided array, and know nothing of read-only ones."""
    return isinstance(picture.pixels, np.ndarray) and picture.pixels.flags.carray


def _copied(picture: Picture) -> Picture:
    more_pages = tuple(map(_copied, picture.more_pages))
    return replace(picture, pixels=picture.pixels.copy(), more_pages=more_pages)

"""The library's calls. `eigenpress` exports those meant for users."""

from eigenpress.library.compressing import compress, compress_many, warm_up
from eigenpress.library.reading import decompress, describe, read
from eigenpress.library.trust import checked_device

__all__ = [
    "checked_device",
    "compress",
    "compress_many",
    "decompress",
    "describe",
    "read",
    "warm_up",
]

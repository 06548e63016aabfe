"""The library's calls. `eigenpress` exports those meant for users."""

from eigenpress.library.compressing import compress, compress_many, warm_up
from eigenpress.library.loop_cache import provide_cache_folder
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

provide_cache_folder()  # Before the first loop runs, and so before numba reads its settings.

"""A place for compiled loops where neither the package nor the home folder can be written."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from eigenpress.kernels import lanes

_VARIABLE = "NUMBA_CACHE_DIR"


def provide_cache_folder() -> None:
    """Point numba at a private temporary folder, if it would find none and compile in each run."""
    if _VARIABLE in os.environ or not hasattr(os, "getuid"):
        return
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    usual = (Path(lanes.__file__).with_name("__pycache__"), Path(home_cache, "numba"))
    if any(map(_can_write, usual)):
        return
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"eigenpress-loops-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if _is_private(folder):
            os.environ[_VARIABLE] = str(folder)


def _can_write(folder: Path) -> bool:
    """Whether it can be written in, or made."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK)  # noqa: PTH112


def _is_private(folder: Path) -> bool:
    """The cache holds code, so a folder that another user could fill is never used."""
    status = folder.lstat()
    is_own = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_own and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)

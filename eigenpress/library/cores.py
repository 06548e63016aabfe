"""How many cores there are to use, and keeping BLAS from using them a second time."""

import importlib.util
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from eigenpress.errors import OptionError
from eigenpress.kernels.lanes.threads import usable_cores

CPU_SAMPLES_AT_ONCE = 2**28
"""Further images wait while this many samples are being worked on."""

_limiting = threading.Lock()


def thread_count(threads: int | None) -> int:
    """The number asked for, or that of the cores which this process may run on."""
    if threads is None:
        return usable_cores()
    if isinstance(threads, bool) or not isinstance(threads, int) or threads < 1:
        raise OptionError(f"threads is a whole number above 0, not {threads!r}")
    return threads


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """The limit is the whole process's, so where calls overlap only the first one sets it."""
    if (controller := _controller()) is None or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with controller.limit(limits=count, user_api="blas"):
            yield
    finally:
        _limiting.release()


@cache
def _controller() -> Any:
    # A checkout on a GPU machine may run with only the array libraries installed.
    if importlib.util.find_spec("threadpoolctl") is None:
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

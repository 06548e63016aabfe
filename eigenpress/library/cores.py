"""How many cores there are to use, and keeping BLAS from using them a second time."""

import importlib.util
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from eigenpress.errors import OptionError
from eigenpress.kernels.lanes.threads import usable_cores

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


def thread_count(threads: int | None) -> int:
    """The number asked for, or that of the cores which this process may run on."""
    if threads is None:
        return usable_cores()
    if isinstance(threads, bool) or not isinstance(threads, int) or threads < 1:
        raise OptionError(f"threads is a whole number above 0, not {threads!r}")
    return threads


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so it lasts from the first thread in to the last out."""
    global _holders
    with _lock:
        if _holders == 0 and (controller := _controller()) is not None:
            _limit.enter_context(controller.limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


@cache
def _controller() -> Any:
    # A checkout on a GPU machine may run with only the array libraries installed.
    if importlib.util.find_spec("threadpoolctl") is None:
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

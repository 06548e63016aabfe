"""Sharing one call's lanes among the CPU's cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise

# Lanes differ in cost, so each thread gets several shares.
_SHARES_A_THREAD = 4

_allowed: ContextVar[int | None] = ContextVar("threads", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Within this block, lanes that this thread starts use `count` cores at most."""
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def share_out(run: Callable[[int, int], None], count: int, grain: int) -> None:
    """Call `run(first, stop)` on ranges that cover `count` lanes."""
    threads = min(count // grain, _allowed.get() or usable_cores()) if count >= 2 * grain else 1
    if threads == 1:
        run(0, count)
        return
    shares = min(count // grain, threads * _SHARES_A_THREAD)
    ranges = iter(list(pairwise(count * share // shares for share in range(shares + 1))))

    def drain() -> None:
        for first, stop in ranges:
            run(first, stop)

    others = [_pool().submit(drain) for _ in range(threads - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="lanes")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)

"""Holding a request until the store shows what it waits for."""

import asyncio
import time
from collections.abc import AsyncIterator

_SHORTEST, _LONGEST = 0.01, 0.05
_MOST_LOAD = 0.1


async def pauses(seconds: float) -> AsyncIterator[None]:
    """Yield at once, and again after each pause, until `seconds` have passed."""
    start = time.monotonic()
    while True:
        before = time.monotonic()
        yield
        now = time.monotonic()
        if (left := start + seconds - now) <= 0:
            return
        # A young request is looked at often. A slow store is looked at less.
        pause = min(max(_SHORTEST, (now - start) / 20), _LONGEST)
        await asyncio.sleep(min(max(pause, (now - before) / _MOST_LOAD), left, 1))

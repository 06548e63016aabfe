"""Holding a request until the store shows what it waits for."""

import asyncio
import time
from collections.abc import AsyncIterator

_SHORTEST, _LONGEST = 0.01, 0.25


async def pauses(seconds: float) -> AsyncIterator[None]:
    """Yield at once, and again after each pause, until `seconds` have passed."""
    start = time.monotonic()
    while True:
        before = time.monotonic()
        yield
        now = time.monotonic()
        if (left := start + seconds - now) <= 0:
            return
        # The answer comes a twentieth later than it could, and looking stays a small load.
        pause = max(_SHORTEST, (now - start) / 20, (now - before) * 10)
        await asyncio.sleep(min(pause, _LONGEST, left))

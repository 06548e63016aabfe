"""Holding a request until the store shows what it waits for."""

import asyncio
import time

_SHORTEST, _LONGEST = 0.005, 0.1
_MOST_LOAD = 0.1


class Patience:
    def __init__(self, seconds: float) -> None:
        self._changed = self._woken = time.monotonic()
        self._deadline = self._changed + seconds
        self._left = 0.0

    async def pause(self, left: float = 0) -> bool:
        """Sleep until it is worth looking again, or say at once that the time is up.

        `left` is the least time in seconds that the work can still take.
        """
        now = time.monotonic()
        if now >= self._deadline:
            return False
        if left != self._left:
            self._left, self._changed = left, now
        # Work that is moving is looked at often, and a slow store less often.
        pause = min(max(_SHORTEST, left, (now - self._changed) / 20), _LONGEST)
        await asyncio.sleep(
            min(max(pause, (now - self._woken) / _MOST_LOAD), self._deadline - now, 1)
        )
        self._woken = time.monotonic()
        return True

"""Writes that overlap, and yet end in the order in which they began."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine

# Awaited by a write before any step that must not overtake the writes before it.
WaitForEarlier = Callable[[], Awaitable[object]]

_WRITES_AT_ONCE = 2


class WritePipeline:
    def __init__(self) -> None:
        self._writes: deque[asyncio.Task[None]] = deque()

    async def start(
        self, write: Callable[[WaitForEarlier], Coroutine[None, None, None]], *, alone: bool
    ) -> None:
        """Returns once there was room for the write, without waiting for its end."""
        await self.finish(but=0 if alone else _WRITES_AT_ONCE - 1)
        earlier = list(self._writes)
        self._writes.append(asyncio.create_task(write(lambda: asyncio.gather(*earlier))))

    async def finish(self, *, but: int = 0) -> None:
        """Raises what a write raised."""
        while len(self._writes) > but:
            await self._writes[0]
            self._writes.popleft()

    async def wait(self, seconds: float, *, unless: asyncio.Future[None]) -> None:
        """For another task than the one that starts writes: it neither raises nor cancels."""
        if self._writes:
            # The last write ends last.
            await asyncio.wait([self._writes[-1], unless], timeout=seconds, return_when="FIRST_COMPLETED")

    def cancel(self) -> None:
        while self._writes:
            self._writes.pop().cancel()

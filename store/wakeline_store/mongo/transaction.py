"""A transaction whose writes run, in order, while its owner goes on computing."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from wakeline_store.mongo.connection import Session

Write = Callable[[Session], Awaitable[object]]

_MOST_WAITING = 32


class Transaction:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._in_use = asyncio.Lock()  # a session serves one operation at a time
        self._waiting: deque[Write] = deque()
        self._writer: asyncio.Task[None] | None = None

    async def write(self, operation: Write) -> None:
        """Its error is raised by a later call."""
        if self._writer is not None and (self._writer.done() or len(self._waiting) >= _MOST_WAITING):
            await self.session()
        self._waiting.append(operation)
        self._writer = self._writer or asyncio.create_task(self._write_all())
        await asyncio.sleep(0)

    async def session(self) -> Session:
        """For a read, which so sees every earlier write."""
        if self._writer is not None:
            await self._writer
            self._writer = None
        return self._session

    @asynccontextmanager
    async def ahead_of_writes(self) -> AsyncIterator[Session]:
        """For a read of documents that no waiting write changes. It waits only for the write under way."""
        async with self._in_use:
            if self._writer is not None and self._writer.done():
                await self.session()  # a write that failed has ended the transaction
            yield self._session

    async def abandon(self) -> None:
        """Lets the write under way end, so that the session is free to abort."""
        self._waiting.clear()
        if self._writer is not None:
            await asyncio.gather(self._writer, return_exceptions=True)

    async def _write_all(self) -> None:
        while self._waiting:
            operation = self._waiting.popleft()
            async with self._in_use:
                await operation(self._session)

"""The loop for events that came by HTTP: claim, store like any other, release."""

import asyncio

from wakeline_store.store import Store
from wakeline_worker.folding import Folding
from wakeline_worker.ingestor import Ingestor, Message
from wakeline_worker.retrying import pause, until_stored

_IDLE_SECONDS = 0.1
_BACKLOG_EVENTS = 500


class PendingLoop:
    def __init__(self, store: Store, ingestor: Ingestor, folding: Folding) -> None:
        self._store = store
        self._ingestor = ingestor
        self._folding = folding

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            if not await until_stored(self._process_some):
                await pause(stopping, _IDLE_SECONDS)

    async def _process_some(self) -> bool:
        keys = await self._store.pending.claim()
        if not keys:
            return False
        events = await self._store.events.with_payloads(keys)
        await self._ingestor.process([Message(event.raw, sender=event.sender) for event in events])
        await self._store.pending.finish(keys)
        await self._folding.after_write(more_is_waiting=len(keys) >= _BACKLOG_EVENTS)
        return True

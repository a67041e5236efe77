"""The loop for events that came by HTTP: claim, store like any other, release."""

import asyncio

from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_store.store import Store
from wakeline_worker import metrics
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.reporting import Reporter
from wakeline_worker.waiting import pause

_IDLE_SECONDS = 0.1
_BACKLOG_EVENTS = 500


class PendingLoop:
    def __init__(self, store: Store, ingestor: Ingestor, fold_loop: FoldLoop, reporter: Reporter) -> None:
        self._store = store
        self._ingestor = ingestor
        self._fold_loop = fold_loop
        self._reporter = reporter

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            if not await self._ingestor.retry.until_stored(self._process_some):
                await pause(stopping, _IDLE_SECONDS)

    async def _process_some(self) -> bool:
        keys = await self._store.pending.claim()
        if not keys:
            return False
        events = await self._store.events.with_payloads(keys)
        arrivals = await self._ingestor.parse([Message(event.raw, sender=event.sender) for event in events])
        with metrics.BATCH_SECONDS.labels("http").time():
            stored = await self._ingestor.write(arrivals)
        self._reporter.count_batch("http", stored)
        await self._store.pending.finish(keys)
        await self._fold_loop.after_write(stored, more_is_waiting=len(keys) >= _BACKLOG_EVENTS)
        return True

"""The loop for events that came by HTTP: claim, store like any other, release."""

import asyncio
from dataclasses import dataclass

from wakeline_schemas.limits import BATCH_BYTES
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_store.events.pending import PendingQueue
from wakeline_store.events.reading import EventReader
from wakeline_worker import metrics
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.reporting import Reporter
from wakeline_worker.waiting import pause

_IDLE_SECONDS = 0.1
_BACKLOG_EVENTS = 500


@dataclass
class PendingLoop:
    queue: PendingQueue
    events: EventReader
    ingestor: Ingestor
    fold_loop: FoldLoop
    reporter: Reporter

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            # A batch takes a dozen queries whatever its size, so a trickle is left to gather.
            if not await self.ingestor.retry.until_stored(self._process_some):
                await pause(stopping, _IDLE_SECONDS)

    async def _process_some(self) -> bool:
        """Whether the batch was large."""
        keys = await self.queue.claim()
        if not keys:
            return False
        events = await self.events.with_payloads(keys)
        arrivals = await self.ingestor.parse([Message(event.raw, sender=event.sender) for event in events])
        with metrics.BATCH_SECONDS.labels("http").time():
            stored = await self.ingestor.write(arrivals)
        self.reporter.count_batch("http", stored)
        await self.queue.finish(keys)
        await self.fold_loop.after_write(stored, more_is_waiting=len(keys) >= _BACKLOG_EVENTS)
        return len(keys) >= _BACKLOG_EVENTS or sum(event.size for event in events) >= BATCH_BYTES

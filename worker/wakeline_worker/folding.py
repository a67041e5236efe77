"""Decides when this worker folds the outbox into the graph."""

import asyncio
import time

from wakeline_store.store import Store
from wakeline_worker import metrics
from wakeline_worker.retrying import pause, until_stored

_IDLE_SECONDS = 1.0  # other processes may have left entries behind
_GATHER_SECONDS = 0.5
# One fold of many batches costs little more than a fold of one, so a backlog is folded in large steps.
_BACKLOG_SECONDS = 5.0
_BACKLOG_WRITES = 25


class Folding:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.writes = 0  # tells a replay whether live ingest is going on beside it
        self._written = asyncio.Event()
        self._unfolded_writes = 0
        self._is_due = False
        self._is_folding = asyncio.Lock()
        self._backlog_seen_at = 0.0
        self._folded_at = time.monotonic()

    async def after_write(self, *, more_is_waiting: bool) -> None:
        """Ingest waits here when it gets too far ahead, so that readers never face a long outbox."""
        self.writes += 1
        self._written.set()
        self._backlog_seen_at = time.monotonic() if more_is_waiting else 0.0
        self._unfolded_writes += more_is_waiting
        overdue = more_is_waiting and time.monotonic() - self._folded_at > _BACKLOG_SECONDS
        if overdue or self._unfolded_writes >= _BACKLOG_WRITES:
            async with self._is_folding:  # the fold before must be done; the next runs beside ingest
                self._unfolded_writes, self._folded_at, self._is_due = 0, time.monotonic(), True

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await pause(self._written, _IDLE_SECONDS)
            if not self._unfolded_writes and not self._is_due:
                await pause(stopping, _GATHER_SECONDS)
            self._written.clear()
            if self._is_due or time.monotonic() - self._backlog_seen_at > _IDLE_SECONDS:
                async with self._is_folding:
                    self._unfolded_writes, self._folded_at, self._is_due = 0, time.monotonic(), False
                    await until_stored(self._catch_up)

    async def _catch_up(self) -> None:
        for number in (await self._store.meta.read()).generations:
            generation = self._store.generation(number)
            if await generation.outbox.newest() is not None:  # idle rounds would drown the real durations
                with metrics.FOLD_SECONDS.time():
                    await self._store.folder.catch_up(generation)

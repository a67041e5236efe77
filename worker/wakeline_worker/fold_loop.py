"""Decides when this worker folds the outbox into the graph."""

import asyncio
import time

from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.retrying import DatabaseRetry
from wakeline_store.events.rows import Arrival
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.outbox import fills_a_fold
from wakeline_store.slicing import hand_over_promptly
from wakeline_worker import metrics
from wakeline_worker.waiting import pause

_IDLE_SECONDS = 1.0  # other processes may have left entries behind
_GATHER_SECONDS = 0.2
# One fold of many batches costs little more than a fold of one, so a backlog is folded in large steps.
_BACKLOG_SECONDS = 5.0


class FoldLoop:
    def __init__(self, generations: Generations, folds: FoldRunner, retry: DatabaseRetry) -> None:
        self._generations, self._folds, self._retry = generations, folds, retry
        self.writes = 0  # tells a replay whether live ingest is going on beside it
        self.folded = asyncio.Event()
        self._written = asyncio.Event()
        self._unfolded_events = 0  # of a backlog
        self._unfolded_work: dict[Key, int] = {}
        self._is_due = False
        self._is_folding = asyncio.Lock()
        self._backlog_seen_at = 0.0
        self._gathering_since = 0.0
        self._folded_at = 0.0

    def before_write(self, *, more_is_waiting: bool) -> None:
        """Or an idle round would fold the first batch of a backlog by itself."""
        if more_is_waiting:
            self._backlog_seen_at = time.monotonic()

    async def after_write(self, stored: list[Arrival], *, more_is_waiting: bool) -> None:
        """Ingest waits here when it gets too far ahead, so that readers never face a long outbox."""
        self.writes += 1
        self._backlog_seen_at = time.monotonic() if more_is_waiting else 0.0
        if more_is_waiting:
            if not self._unfolded_events:
                self._gathering_since = time.monotonic()
            self._unfolded_events += max(len(stored), 1)
            structures = (derived.structure for arrival in stored if (derived := arrival.parsed.derived))
            self._unfolded_work |= {s.key: s.cost for s in structures if s.key not in self._unfolded_work}
            if self._has_gathered_a_fold():
                async with self._is_folding:  # the fold before must be done; the next runs beside ingest
                    self._start_gathering(is_due=True)
        self._written.set()

    async def run(self, stopping: asyncio.Event) -> None:
        hand_over_promptly()
        while not stopping.is_set():
            await pause(self._written, _IDLE_SECONDS)
            if not self._unfolded_events and not self._is_due:
                # Readers wait for this loop, so an event after a quiet spell is folded at once.
                await pause(stopping, max(0, self._folded_at + _GATHER_SECONDS - time.monotonic()))
            self._written.clear()
            if self._is_due or time.monotonic() - self._backlog_seen_at > _IDLE_SECONDS:
                async with self._is_folding:
                    self._start_gathering(is_due=False)
                    await self._retry.until_stored(self._catch_up)

    def _has_gathered_a_fold(self) -> bool:
        return (
            fills_a_fold(self._unfolded_events, self._unfolded_work)
            or time.monotonic() - self._gathering_since > _BACKLOG_SECONDS
        )

    def _start_gathering(self, *, is_due: bool) -> None:
        self._unfolded_events, self._unfolded_work, self._is_due = 0, {}, is_due

    async def _catch_up(self) -> None:
        for number in (await self._generations.meta.read()).generations:
            generation = self._generations.get(number)
            if await generation.outbox.newest() is not None:  # idle rounds would drown the real durations
                with metrics.FOLD_SECONDS.time():
                    await self._folds.catch_up(generation, after_each=self.folded.set)
                self._folded_at = time.monotonic()

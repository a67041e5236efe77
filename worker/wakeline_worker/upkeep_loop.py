"""Retention, and finishing what a dead process left behind."""

import asyncio
import time
from dataclasses import asdict

import structlog

from wakeline_schemas.times import DAY
from wakeline_service.upkeep.rebuilding import BusyError, prune
from wakeline_store.clock import now
from wakeline_store.store import Store
from wakeline_worker.retrying import pause, until_stored

log = structlog.get_logger()

_ROUND_SECONDS = 10
_PRUNE_SECONDS = 3_600


class UpkeepLoop:
    def __init__(self, store: Store, retention_days: float | None) -> None:
        self._store = store
        self._retention = None if retention_days is None else int(retention_days * DAY)
        self._next_prune = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await until_stored(self._round)
            await pause(stopping, _ROUND_SECONDS)

    async def _round(self) -> None:
        await self._store.removals.finish_abandoned()
        if time.monotonic() < self._next_prune:
            return
        await self._store.generations.sweep()
        if self._retention is not None:
            try:
                pruned = await prune(self._store, now() - self._retention, lambda _count: None)
            except BusyError:
                return
            log.info("pruned", **asdict(pruned))
        self._next_prune = time.monotonic() + _PRUNE_SECONDS

"""Retention, and finishing what a dead process left behind."""

import asyncio
import time
from dataclasses import asdict

import structlog

from wakeline_schemas.times import DAY
from wakeline_service.retrying import DatabaseRetry
from wakeline_service.upkeep.exclusive import BusyError
from wakeline_service.upkeep.pruning import Pruner
from wakeline_service.upkeep.removals import Remover
from wakeline_store.clock import now
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_ROUND_SECONDS = 10
_PRUNE_SECONDS = 3_600


class UpkeepLoop:
    def __init__(
        self, remover: Remover, pruner: Pruner, retry: DatabaseRetry, retention_days: float | None
    ) -> None:
        self._remover, self._pruner, self._retry = remover, pruner, retry
        self._retention = None if retention_days is None else int(retention_days * DAY)
        self._next_prune = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await self._retry.until_stored(self._round)
            await pause(stopping, _ROUND_SECONDS)

    async def _round(self) -> None:
        await self._remover.finish_abandoned()
        if time.monotonic() < self._next_prune:
            return
        await self._remover.generations.sweep()
        if self._retention is not None:
            try:
                pruned = await self._pruner.prune(now() - self._retention, lambda _count: None)
            except BusyError:
                return
            log.info("pruned", **asdict(pruned))
        self._next_prune = time.monotonic() + _PRUNE_SECONDS

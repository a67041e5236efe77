"""Retention, and finishing what a dead process left behind."""

import asyncio
import time
from dataclasses import asdict

import structlog

from wakeline_schemas.times import DAY
from wakeline_service.retrying import DatabaseRetry
from wakeline_service.upkeep.exclusive import BusyError
from wakeline_service.upkeep.pruning import Pruner
from wakeline_service.upkeep.removals import RemovalError, Remover
from wakeline_store.clock import now
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_ROUND_SECONDS = 10
_LONG_ROUND_SECONDS = 3_600


class UpkeepLoop:
    def __init__(
        self, remover: Remover, pruner: Pruner, retry: DatabaseRetry, retention_days: float | None
    ) -> None:
        self._remover, self._pruner, self._retry = remover, pruner, retry
        self._retention = None if retention_days is None else int(retention_days * DAY)
        self._next_prune = self._next_repair = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await self._retry.until_stored(self._round)
            await pause(stopping, _ROUND_SECONDS)

    async def _round(self) -> None:
        if time.monotonic() >= self._next_repair and not await self._remover.finish_abandoned():
            self._next_repair = time.monotonic() + _LONG_ROUND_SECONDS  # each attempt pauses the writers
        if time.monotonic() < self._next_prune:
            return
        await self._remover.generations.sweep()
        if self._retention is not None:
            try:
                pruned = await self._pruner.prune(now() - self._retention, lambda _count: None)
                log.info("pruned", **asdict(pruned))
            except BusyError:
                return
            except RemovalError as error:
                log.error("pruning failed", reason=str(error))
        self._next_prune = time.monotonic() + _LONG_ROUND_SECONDS

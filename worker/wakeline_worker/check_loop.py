"""Decides when this worker checks the health of assets, and when lateness may be announced."""

import asyncio
import time

import structlog

from wakeline_schemas.limits import BATCH_EVENTS
from wakeline_schemas.stats import lag_of
from wakeline_service.problems.checker import Checker
from wakeline_service.retrying import DatabaseRetry
from wakeline_store.clock import now
from wakeline_store.mongo.connection import DatabaseError, describe
from wakeline_store.store import Store
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_ROUND_SECONDS = 2
_POLL_SECONDS = 0.05
# The longest that a backlog puts off a check, and that a few or many unread events put off lateness.
_BACKLOG_SECONDS = 30
_FEW_UNREAD_SECONDS = 30
_MANY_UNREAD_SECONDS = 600


class CheckLoop:
    def __init__(
        self, store: Store, checker: Checker, fold_loop: FoldLoop, retry: DatabaseRetry, *, reads_kafka: bool
    ) -> None:
        self._store, self._checker, self._retry = store, checker, retry
        self._fold_loop, self._reads_kafka = fold_loop, reads_kafka
        self._held_since: float | None = None

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            has_checked, writes = True, self._fold_loop.writes
            try:
                has_checked = await self._retry.until_stored(lambda: self._round(stopping))
            except DatabaseError as error:  # such as a query that ran out of time; ingest must go on
                log.error("a check of health failed, and is tried again", reason=describe(error))
            until = time.monotonic() + _ROUND_SECONDS
            # After a quiet spell, a write starts the next round at once.
            while _goes_on(stopping, until) and (has_checked or writes == self._fold_loop.writes):
                await pause(stopping, 2 * _POLL_SECONDS)

    async def _round(self, stopping: asyncio.Event) -> bool:
        generation = await self._store.generations.active()
        # A backlog names the same assets again and again, so one check at its end is enough.
        until = time.monotonic() + _BACKLOG_SECONDS
        while _goes_on(stopping, until) and await generation.outbox.newest():
            await pause(stopping, _POLL_SECONDS)
        newest, has_checked = await generation.unchecked.newest(), False
        while not stopping.is_set() and await self._checker.check():
            has_checked = True
            if not (newest and await generation.unchecked.count(newest)):
                break
        while not stopping.is_set() and await generation.health.has_held():
            if not (await self._has_waited_enough() and await self._checker.check(announces_lateness=True)):
                return has_checked
        self._held_since = None
        return has_checked

    async def _has_waited_enough(self) -> bool:
        """After an outage every table looks late, until the events that say otherwise have been read."""
        self._held_since = self._held_since or time.monotonic()
        lag = lag_of(await self._store.offsets.positions(), now())["total"] if self._reads_kafka else 0
        unread = BATCH_EVENTS if lag is None else lag + await self._store.counts.with_status("pending")
        patience = _MANY_UNREAD_SECONDS if unread >= BATCH_EVENTS else _FEW_UNREAD_SECONDS if unread else 0
        return time.monotonic() - self._held_since >= patience


def _goes_on(stopping: asyncio.Event, until: float) -> bool:
    return not stopping.is_set() and time.monotonic() < until

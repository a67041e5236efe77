"""Tells operators what this worker does: in metrics and logs at once, and in MongoDB every few seconds."""

import asyncio
import contextlib
import logging
from collections import Counter

import structlog

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import event_id
from wakeline_schemas.settings import Settings
from wakeline_schemas.stats import REPORT_SECONDS
from wakeline_service.retrying import DatabaseRetry
from wakeline_store.clock import now
from wakeline_store.events.rows import Arrival
from wakeline_store.mongo.connection import DatabaseError
from wakeline_store.stats.activity import Tally, WorkerIdentity
from wakeline_store.store import Store
from wakeline_worker import metrics
from wakeline_worker.kafka.positions import GroupObserver
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_FAREWELL_SECONDS = 2


class Reporter:
    def __init__(self, settings: Settings, store: Store, retry: DatabaseRetry) -> None:
        self._settings = settings
        self._store = store
        self._retry = retry
        self._identity = WorkerIdentity(reads_kafka=bool(settings.kafka_bootstrap))
        self._tally = Tally()

    def count_batch(self, source: str, stored: list[Arrival]) -> None:
        codes = Counter(each.parsed.failure.code for each in stored if each.parsed.failure)
        processed = len(stored) - codes.total()
        metrics.EVENTS.labels(source, "processed", "").inc(processed)
        for code, count in codes.items():
            metrics.EVENTS.labels(source, "failed", code).inc(count)
        self._tally.processed += processed
        self._tally.failed += codes.total()
        namespaces = {each.parsed.header.job_namespace for each in stored}
        self._tally.heard |= dict.fromkeys((name for name in namespaces if name is not None), now())
        if log.is_enabled_for(logging.DEBUG):
            for each in stored:
                if each.parsed.failure is None:
                    log.debug("event processed", event_id=event_id(each.parsed.key), **each.origin or {})

    def count_null_records(self, count: int) -> None:
        log.info("records with a null value skipped", count=count)
        metrics.NULL_RECORDS.inc(count)
        self._tally.null_records += count

    async def note_restart(self, topic: str, partition: int, wanted: int | None, start: int) -> None:
        """Reading goes on from the log's `start`: the group has no offset, or `wanted` is not in the log."""
        offsets = self._store.offsets
        if wanted is None:
            wanted = await self._retry.until_stored(lambda: offsets.last_committed(topic, partition))
        if wanted is None or wanted == start:
            return
        where = {"topic": topic, "partition": partition}
        if wanted > start:
            log.warning("reading a partition again from its start", **where, had_reached=wanted, start=start)
            return
        await self._retry.until_stored(lambda: offsets.record_loss(topic, partition, wanted, start))
        metrics.LOST_OFFSETS.inc(start - wanted)
        log.error("Kafka removed offsets before they were read", **where, first=wanted, last=start - 1)

    async def report_activity(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await self._retry.until_stored(lambda: self._store.activity.check_in(self._identity))
            await self._retry.until_stored(lambda: self._store.activity.flush(self._tally))
            await pause(stopping, REPORT_SECONDS)

    async def sign_off(self) -> None:
        with contextlib.suppress(DatabaseError, TimeoutError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._store.activity.flush(self._tally)
                await self._store.activity.check_out(self._identity)

    async def report_lag(self, stopping: asyncio.Event) -> None:
        observer = GroupObserver(self._settings)
        try:
            while not stopping.is_set():
                await self._measure(observer)
                await pause(stopping, REPORT_SECONDS)
        finally:
            await observer.close()

    async def _measure(self, observer: GroupObserver) -> None:
        try:
            positions = await observer.positions()
        except WakelineError as error:
            metrics.LAG.clear()
            log.warning("lag not measured", reason=str(error))
            return
        metrics.LAG.clear()
        for position in positions:
            metrics.LAG.labels(position.topic, position.partition).set(position.lag)
        # Not retried: lag matters most while MongoDB is away, and the next measurement replaces this one.
        with contextlib.suppress(DatabaseError):
            await self._store.offsets.report(
                self._settings.kafka_group, self._settings.kafka_topics, positions
            )

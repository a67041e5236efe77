"""The Kafka loop: take a batch, parse it, store it, and only then commit its offsets."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

import structlog
from aiokafka.errors import KafkaError
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_schemas.settings import Settings
from wakeline_service.ingest.ingestor import Ingestor
from wakeline_worker import metrics
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.kafka.batch import Batch
from wakeline_worker.kafka.connection import connection_options
from wakeline_worker.kafka.internals import has_broken_down
from wakeline_worker.kafka.reader import GroupReader
from wakeline_worker.kafka.refusals import check_access
from wakeline_worker.pipeline import WaitForEarlier, WritePipeline
from wakeline_worker.reporting import Reporter
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_GATHER_SECONDS = 1  # the backlog may be that of a partition that cannot be read
_EVENTS_PER_WRITE = 2 * BATCH_EVENTS  # one record can be an array of very many
_BLOCKED_SECONDS = 30  # longer than an election in MongoDB


class KafkaLoop:
    def __init__(
        self,
        settings: Settings,
        ingestor: Ingestor,
        fold_loop: FoldLoop,
        reporter: Reporter,
        database_readiness: Callable[[], Awaitable[str]],
    ) -> None:
        # With a mistyped name, the topic that was meant would not be confined.
        if unread := sorted(settings.kafka_topic_namespaces.keys() - set(settings.kafka_topics)):
            raise WakelineError(
                f"WAKELINE_KAFKA_TOPIC_NAMESPACES names {unread[0]}, which is not in WAKELINE_KAFKA_TOPICS."
            )
        self._settings = settings
        self._options = connection_options(settings)
        self._ingestor = ingestor
        self._fold_loop = fold_loop
        self._reporter = reporter
        self._database_readiness = database_readiness
        self._writes = WritePipeline()
        self._last_turn = 0.0
        self.reader: GroupReader | None = None

    async def run(self, stopping: asyncio.Event) -> None:
        while reader := await self._connect(stopping):
            self.reader, self._last_turn = reader, time.monotonic()
            watching = asyncio.create_task(self._leave_when_blocked(reader))
            try:
                await self._consume(reader, stopping)
            finally:
                self._writes.cancel()
                if was_blocked := reader.has_left:
                    await watching
                else:
                    watching.cancel()
                    await reader.leave()
            if not stopping.is_set():
                self.reader = None
                if was_blocked:
                    log.info("MongoDB takes writes again; rejoining the consumer group")
                else:
                    log.warning("the Kafka client broke down; starting another")
                    await pause(stopping, 1)

    async def _leave_when_blocked(self, reader: GroupReader) -> None:
        """Lets workers that can write have the partitions. The blocked write goes on, and commits nothing.

        aiokafka's `max_poll_interval_ms` cannot do this: one exception from `getmany` stops its clock.
        A write that is only slow is no reason to leave, since it would be as slow for the next worker.
        """
        while True:
            await asyncio.sleep(1)
            if (turn := self._last_turn) < time.monotonic() - _BLOCKED_SECONDS:
                readiness = await self._database_readiness()
                if readiness != "ok" and turn == self._last_turn:
                    break
        log.warning("leaving the consumer group while a write is blocked", mongodb=readiness)
        await reader.leave()

    async def _consume(self, reader: GroupReader, stopping: asyncio.Event) -> None:
        while not (stopping.is_set() or reader.has_left or has_broken_down(reader.consumer)):
            self._last_turn = time.monotonic()
            batch = await self._take_and_parse(reader)  # while those before it are being written
            is_huge = batch.size >= 2 * BATCH_BYTES
            await self._writes.start(partial(self._store_and_commit, reader, batch), alone=is_huge)
            if not batch.has_backlog:
                await self._writes.finish()  # so the next batch has all that arrives meanwhile
        await self._writes.finish()

    async def _take_and_parse(self, reader: GroupReader) -> Batch:
        """In a backlog, the records of each fetch are parsed while the next fetch is on its way."""
        batch, deadline = Batch(), time.monotonic() + _GATHER_SECONDS
        while True:
            await reader.take(batch)
            messages, batch.unparsed = batch.unparsed, []
            batch.arrivals += await self._ingestor.parse(messages)
            if batch.is_full or not batch.has_backlog or not messages or time.monotonic() > deadline:
                return batch

    async def _store_and_commit(self, reader: GroupReader, batch: Batch, earlier: WaitForEarlier) -> None:
        for start in range(0, len(batch.arrivals), _EVENTS_PER_WRITE):
            self._fold_loop.before_write(more_is_waiting=batch.has_backlog)
            with metrics.BATCH_SECONDS.labels("kafka").time():
                stored = await self._ingestor.write(batch.arrivals[start : start + _EVENTS_PER_WRITE])
            self._reporter.count_batch("kafka", stored)
            await earlier()
            await self._fold_loop.after_write(stored, more_is_waiting=batch.has_backlog)
        await earlier()  # committing this batch would commit those too
        if batch.null_records:
            self._reporter.count_null_records(batch.null_records)
        await reader.commit(batch.next_offsets)

    async def _connect(self, stopping: asyncio.Event) -> GroupReader | None:
        """None once the worker is stopping."""
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type(KafkaError),
            wait=wait_fixed(1),
            sleep=partial(pause, stopping),
            before_sleep=lambda state: log.warning(
                "waiting for Kafka",
                bootstrap=self._settings.kafka_bootstrap,
                reason=str(state.outcome and state.outcome.exception()),
            ),
        ):
            if stopping.is_set():
                break
            with attempt:
                await check_access(self._settings)
                reader = GroupReader(self._settings, self._options, self._reporter.note_restart, self._writes)
                await reader.join()
                return reader
        return None

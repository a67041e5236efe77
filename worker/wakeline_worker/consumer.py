"""The Kafka loop: take a batch, store it, and only then commit its offsets."""

import asyncio
import contextlib
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from wakeline_lineage.parse.messages import is_overlong_array, split_message
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_schemas.settings import Settings
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_store.events.rows import Arrival
from wakeline_worker import metrics
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.kafka.connection import connection_options
from wakeline_worker.kafka.refusals import check_access
from wakeline_worker.reporting import Reporter
from wakeline_worker.retrying import pause

log = structlog.get_logger()

# Records are inflated as they are taken. Taking a few at a time bounds memory when they turn out huge.
_RECORDS_PER_TAKE = 8
_FETCH_BYTES = BATCH_BYTES // 2
_WRITES_AT_ONCE = 2
_POLL_MS = 200
# What came during the last write is fetched only now. Without a wait it would miss this batch too.
_LINGER_SECONDS = 0.02
_GATHER_SECONDS = 1  # the backlog may be that of a partition that cannot be read
_REBALANCE_SECONDS = 30  # a join waits this long, and aiokafka gives up on any request after 40
_REVOKE_WAIT_SECONDS = 20
_COMMIT_SECONDS = 10
_FAULT_SECONDS = 5  # a lasting fault comes back sooner than this


@dataclass(slots=True)
class _Batch:
    unparsed: list[Message] = field(default_factory=list)
    arrivals: list[Arrival] = field(default_factory=list)
    next_offsets: dict[TopicPartition, int] = field(default_factory=dict)
    size: int = 0
    null_records: int = 0
    has_backlog: bool = False

    @property
    def is_full(self) -> bool:
        records = len(self.unparsed) + len(self.arrivals) + self.null_records
        return records >= BATCH_EVENTS or self.size >= BATCH_BYTES

    def add(self, partition: TopicPartition, record: Any) -> None:
        self.next_offsets[partition] = record.offset + 1
        if record.value is None:
            self.null_records += 1
            return
        origin = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        # An array that is too long fails as one event, which keeps its bytes.
        if record.value.startswith(b"{") or is_overlong_array(record.value):
            self.unparsed.append(Message(record.value, origin))
        else:
            self.unparsed += [Message(raw, origin) for raw in split_message(record.value)]
        self.size += len(record.value)


class _FinishBeforeRevoke(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, loop: "KafkaLoop") -> None:
        self._loop = loop

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        await self._loop.finish_write(_REVOKE_WAIT_SECONDS)
        self._loop.is_joining = True

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._loop.is_joining = False
        log.info("partitions assigned", partitions=sorted(f"{p.topic}:{p.partition}" for p in assigned))


def _has_broken_down(consumer: AIOKafkaConsumer) -> bool:
    """aiokafka never restarts these tasks, and without its fetcher a consumer just looks idle for ever."""
    return bool(consumer._fetcher._fetch_task.done() or consumer._coordinator._coordination_task.done())


class KafkaLoop:
    def __init__(
        self, settings: Settings, ingestor: Ingestor, fold_loop: FoldLoop, reporter: Reporter
    ) -> None:
        self._settings = settings
        self._options = connection_options(settings)
        self._ingestor = ingestor
        self._fold_loop = fold_loop
        self._reporter = reporter
        self._reached: dict[TopicPartition, int] = {}
        self._had_backlog = False
        self._fault, self._fault_until = "", 0.0
        self._writing: deque[asyncio.Task[None]] = deque()
        self._uncommitted: dict[TopicPartition, int] = {}
        self.is_joining = False
        self.consumer: AIOKafkaConsumer | None = None

    async def run(self, stopping: asyncio.Event) -> None:
        while (consumer := await self._connect(stopping)) is not None:
            self.consumer, self._reached, self._uncommitted = consumer, {}, {}
            await self._consume(consumer, stopping)
            if not stopping.is_set():
                self.consumer = None
                log.warning("the Kafka client broke down; starting another")
                await pause(stopping, 1)

    async def _consume(self, consumer: AIOKafkaConsumer, stopping: asyncio.Event) -> None:
        try:
            while not stopping.is_set() and not _has_broken_down(consumer):
                batch = await self._gather(consumer)  # while those before it are being written
                await self._finish_writes(but=_WRITES_AT_ONCE - 1 if batch.size < 2 * BATCH_BYTES else 0)
                earlier = self._writing[-1] if self._writing else None
                self._writing.append(asyncio.create_task(self._write_and_commit(consumer, batch, earlier)))
                if not batch.has_backlog:
                    await self._finish_writes()  # so the next batch has all that arrives meanwhile
            await self._finish_writes()
        finally:
            while self._writing:
                self._writing.pop().cancel()
            with contextlib.suppress(TimeoutError, KafkaError):
                await asyncio.wait_for(consumer.stop(), _COMMIT_SECONDS)
            # `stop` leaves the connections open when it meets a dead task, or is cut short.
            await consumer._client.close()

    async def _finish_writes(self, *, but: int = 0) -> None:
        while len(self._writing) > but:
            await self._writing[0]
            self._writing.popleft()

    @property
    def recent_fault(self) -> str | None:
        return self._fault if time.monotonic() < self._fault_until else None

    async def finish_write(self, seconds: float) -> None:
        if self._writing:
            await asyncio.wait(self._writing, timeout=seconds)

    async def _connect(self, stopping: asyncio.Event) -> AIOKafkaConsumer | None:
        while not stopping.is_set():
            consumer = AIOKafkaConsumer(
                **self._options,
                group_id=self._settings.kafka_group,
                enable_auto_commit=False,
                auto_offset_reset="none",  # "earliest" would skip removed offsets in silence
                isolation_level="read_committed",
                # The broker sends a larger record all the same, if it comes first.
                fetch_max_bytes=_FETCH_BYTES,
                max_partition_fetch_bytes=_FETCH_BYTES,
                fetch_max_wait_ms=_POLL_MS,
                metadata_max_age_ms=3_000,  # how soon a new topic or partition is noticed
                heartbeat_interval_ms=1_000,
                session_timeout_ms=self._settings.kafka_session_seconds * 1_000,
                rebalance_timeout_ms=_REBALANCE_SECONDS * 1_000,
            )
            try:
                await check_access(self._settings)
                await consumer.start()
                missing = set(self._settings.kafka_topics) - await consumer.topics()
            except KafkaError as error:
                await consumer.stop()
                log.warning("waiting for Kafka", bootstrap=self._settings.kafka_bootstrap, reason=str(error))
                await pause(stopping, 1)
            else:
                if missing:
                    log.warning("waiting for topics that do not exist yet", topics=sorted(missing))
                # Subscribing after the start waits for a missing topic instead of failing on it.
                consumer.subscribe(self._settings.kafka_topics, listener=_FinishBeforeRevoke(self))
                return consumer
        return None

    async def _gather(self, consumer: AIOKafkaConsumer) -> _Batch:
        """In a backlog, the records of each fetch are parsed while the next fetch is on its way."""
        batch, deadline = _Batch(), time.monotonic() + _GATHER_SECONDS
        while True:
            await self._take(consumer, batch)
            messages, batch.unparsed = batch.unparsed, []
            batch.arrivals += await self._ingestor.parse(messages)
            if batch.is_full or not batch.has_backlog or not messages or time.monotonic() > deadline:
                return batch

    async def _take(self, consumer: AIOKafkaConsumer, batch: _Batch) -> None:
        timeout_ms, linger_until = _POLL_MS, 0.0
        source: TopicPartition | None = None
        while not batch.is_full:
            try:
                taken = await self._poll(consumer, source, timeout_ms)
            except TimeoutError:
                break
            except KafkaError as error:
                log.warning("cannot read from Kafka", reason=str(error))
                self._fault, self._fault_until = type(error).__name__, time.monotonic() + _FAULT_SECONDS
                await asyncio.sleep(1)
                break
            if not taken and source is None:
                break
            source = next(iter(taken), None)
            for partition, records in taken.items():
                for record in records:
                    batch.add(partition, record)
            linger_until = linger_until or time.monotonic() + _LINGER_SECONDS
            is_lingering = source is None and not self._had_backlog and batch.size < _FETCH_BYTES // 4
            timeout_ms = max(0, int((linger_until - time.monotonic()) * 1_000)) if is_lingering else 0
        batch.next_offsets |= await self._new_positions(consumer)
        assigned = consumer.assignment()
        lag = sum(
            (consumer.last_stable_offset(p) or at) - at for p, at in self._reached.items() if p in assigned
        )
        # A backlog lasts to its end, so that its last events join its last fold. Markers do not count.
        least = len(assigned) + 1 if batch.is_full or self._had_backlog else BATCH_EVENTS
        if batch.unparsed:
            self._had_backlog = batch.has_backlog = lag >= least

    async def _poll(
        self, consumer: AIOKafkaConsumer, source: TopicPartition | None, timeout_ms: int
    ) -> dict[TopicPartition, list[Any]]:
        """More records of `source`, or else one record of any partition.

        Never those of two partitions: when the second has a corrupt batch, `getmany` drops what it took
        from the first and leaves that position past it.
        """
        partitions, count = ([], 1) if source is None else ([source], _RECORDS_PER_TAKE)
        try:
            # During a rebalance this waits whatever its own timeout says.
            async with asyncio.timeout(1):
                return dict(await consumer.getmany(*partitions, timeout_ms=timeout_ms, max_records=count))
        except NoOffsetForPartitionError as error:
            await self._restart(consumer, error.args[0], None)
        except OffsetOutOfRangeError as error:
            for partition, wanted in error.args[0].items():
                await self._restart(consumer, partition, wanted)
        return {}

    async def _restart(
        self, consumer: AIOKafkaConsumer, partition: TopicPartition, wanted: int | None
    ) -> None:
        """The gap is recorded before the position moves, so that a crash cannot hide it."""
        start = (await asyncio.wait_for(consumer.beginning_offsets([partition]), _COMMIT_SECONDS))[partition]
        await self._reporter.note_restart(partition.topic, partition.partition, wanted, start)
        if partition in consumer.assignment():
            consumer.seek(partition, start)
            self._reached.pop(partition, None)

    async def _new_positions(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
        """Positions also pass transaction markers, which would else stay as lag and later count as lost."""
        positions = {}
        for partition in consumer.assignment():
            with contextlib.suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):  # a position that is known comes without a wait
                    positions[partition] = await consumer.position(partition)
        moved = {partition: at for partition, at in positions.items() if at != self._reached.get(partition)}
        self._reached = positions
        return moved

    async def _write_and_commit(
        self,
        consumer: AIOKafkaConsumer,
        batch: _Batch,
        earlier: asyncio.Task[None] | None,
    ) -> None:
        arrivals = batch.arrivals
        for start in range(0, len(arrivals), 2 * BATCH_EVENTS):  # one record can be an array of very many
            with metrics.BATCH_SECONDS.labels("kafka").time():
                stored = await self._ingestor.write(arrivals[start : start + 2 * BATCH_EVENTS])
            self._reporter.count_batch("kafka", stored)
            if earlier is not None:
                await earlier
            await self._fold_loop.after_write(stored, more_is_waiting=batch.has_backlog)
        if earlier is not None:
            await earlier  # committing this batch would commit that one too
        if batch.null_records:
            self._reporter.count_null_records(batch.null_records)
        # A partition that went to another worker is left uncommitted; that worker repeats the events.
        assigned = consumer.assignment()
        self._uncommitted = {
            p: at for p, at in (self._uncommitted | batch.next_offsets).items() if p in assigned
        }
        # A commit would queue behind the join and arrive with the old generation. aiokafka answers that
        # refusal by joining as a new member, which starts the next rebalance, and so on without end.
        if self._uncommitted and not self.is_joining:
            try:
                await asyncio.wait_for(consumer.commit(self._uncommitted), _COMMIT_SECONDS)
            except (KafkaError, TimeoutError) as error:
                log.warning("offsets not committed yet", reason=str(error) or "Kafka does not answer")
            else:
                self._uncommitted = {}

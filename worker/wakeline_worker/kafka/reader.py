"""One member of the consumer group: it takes records, and commits the offsets that it is given."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import ConsumerStoppedError, KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.batch import Batch
from wakeline_worker.kafka.connection import stop_within
from wakeline_worker.kafka.internals import close_sockets, inflate_in_pieces
from wakeline_worker.pipeline import WritePipeline

log = structlog.get_logger()

_RECORDS_PER_TAKE = 8
_FETCH_BYTES = BATCH_BYTES // 2
_POLL_MS = 200
# What came during the last write is fetched only now. Without a wait it would miss this batch too.
_LINGER_SECONDS = 0.02
_REBALANCE_SECONDS = 30  # a join waits this long, and aiokafka gives up on any request after 40
_REVOKE_WAIT_SECONDS = 20
_COMMIT_SECONDS = 10
_FAULT_SECONDS = 5  # a lasting fault comes back sooner than this

# Told the topic, the partition, the offset that was wanted, and the start of the log.
OnRestart = Callable[[str, int, int | None, int], Awaitable[None]]


class GroupReader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self, settings: Settings, options: dict[str, Any], on_restart: OnRestart, writes: WritePipeline
    ) -> None:
        self._topics = settings.kafka_topics
        self._on_restart = on_restart
        self._writes = writes
        self._reached: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._had_backlog = self._is_joining = False
        self._fault, self._fault_until = "", 0.0
        self._left = asyncio.get_running_loop().create_future()
        inflate_in_pieces()
        self.consumer = AIOKafkaConsumer(
            **options,
            group_id=settings.kafka_group,
            enable_auto_commit=False,
            auto_offset_reset="none",  # "earliest" would skip removed offsets in silence
            isolation_level="read_committed",
            # The broker sends a larger record all the same, if it comes first.
            fetch_max_bytes=_FETCH_BYTES,
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=_POLL_MS,
            metadata_max_age_ms=3_000,  # how soon a new topic or partition is noticed
            heartbeat_interval_ms=1_000,
            session_timeout_ms=settings.kafka_session_seconds * 1_000,
            rebalance_timeout_ms=_REBALANCE_SECONDS * 1_000,
        )

    async def join(self) -> None:
        try:
            await self.consumer.start()
            missing = set(self._topics) - await self.consumer.topics()
        except KafkaError:
            await self.consumer.stop()
            raise
        if missing:
            log.warning("waiting for topics that do not exist yet", topics=sorted(missing))
        # Subscribing after the start waits for a missing topic instead of failing on it.
        self.consumer.subscribe(self._topics, listener=self)

    @property
    def has_left(self) -> bool:
        return self._left.done()

    async def leave(self) -> None:
        """From now on nothing is taken or committed."""
        if not self.has_left:
            self._left.set_result(None)
        await stop_within(_COMMIT_SECONDS, self.consumer.stop())
        await close_sockets(self.consumer)

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        await self._writes.wait(_REVOKE_WAIT_SECONDS, unless=self._left)
        self._is_joining = True

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._is_joining = False
        log.info("partitions assigned", partitions=sorted(f"{p.topic}:{p.partition}" for p in assigned))

    @property
    def recent_fault(self) -> str | None:
        return self._fault if time.monotonic() < self._fault_until else None

    async def take(self, batch: Batch) -> None:
        """Adds what has been fetched, and notes how far that reaches and whether more is waiting."""
        try:
            await self._fill(batch)
        except (TimeoutError, ConsumerStoppedError):
            pass
        except KafkaError as error:
            log.warning("cannot read from Kafka", reason=str(error))
            self._fault, self._fault_until = type(error).__name__, time.monotonic() + _FAULT_SECONDS
            await asyncio.sleep(1)
        if self.has_left:
            return
        batch.next_offsets |= await self._new_positions()
        if batch.unparsed:
            self._had_backlog = batch.has_backlog = self._has_backlog(batch)

    async def commit(self, offsets: dict[TopicPartition, int]) -> None:
        """What cannot be committed now goes with the next commit."""
        # A partition that went to another worker is left uncommitted; that worker repeats the events.
        assigned = self.consumer.assignment()
        self._uncommitted = {p: at for p, at in (self._uncommitted | offsets).items() if p in assigned}
        # A commit would queue behind the join and arrive with the old generation. aiokafka answers that
        # refusal by joining as a new member, which starts the next rebalance, and so on without end.
        if self._uncommitted and not self._is_joining and not self.has_left:
            try:
                await asyncio.wait_for(self.consumer.commit(self._uncommitted), _COMMIT_SECONDS)
            except (KafkaError, TimeoutError) as error:
                log.warning("offsets not committed yet", reason=str(error) or "Kafka does not answer")
            else:
                self._uncommitted = {}

    async def _fill(self, batch: Batch) -> None:
        timeout_ms, linger_until = _POLL_MS, 0.0
        source: TopicPartition | None = None
        while not batch.is_full:
            taken = await self._poll(source, timeout_ms)
            if not taken and source is None:
                return
            source = next(iter(taken), None)
            for partition, records in taken.items():
                for record in records:
                    batch.add(partition, record)
            linger_until = linger_until or time.monotonic() + _LINGER_SECONDS
            is_lingering = source is None and not self._had_backlog and batch.size < _FETCH_BYTES // 4
            timeout_ms = max(0, int((linger_until - time.monotonic()) * 1_000)) if is_lingering else 0

    def _has_backlog(self, batch: Batch) -> bool:
        assigned, end_of = self.consumer.assignment(), self.consumer.last_stable_offset
        lag: int = sum((end_of(p) or at) - at for p, at in self._reached.items() if p in assigned)
        # A backlog lasts to its end, so that its last events join its last fold. Markers do not count.
        return lag >= (len(assigned) + 1 if batch.is_full or self._had_backlog else BATCH_EVENTS)

    async def _poll(
        self, source: TopicPartition | None, timeout_ms: int
    ) -> dict[TopicPartition, list[ConsumerRecord]]:
        """More records of `source`, or else one record of any partition.

        Never those of two partitions: when the second has a corrupt batch, `getmany` drops what it took
        from the first and leaves that position past it.
        """
        partitions, count = ([], 1) if source is None else ([source], _RECORDS_PER_TAKE)
        try:
            # During a rebalance this waits whatever its own timeout says.
            async with asyncio.timeout(1):
                taken = await self.consumer.getmany(*partitions, timeout_ms=timeout_ms, max_records=count)
                return dict(taken)
        except NoOffsetForPartitionError as error:
            await self._restart(error.args[0], None)
        except OffsetOutOfRangeError as error:
            for partition, wanted in error.args[0].items():
                await self._restart(partition, wanted)
        return {}

    async def _restart(self, partition: TopicPartition, wanted: int | None) -> None:
        """The gap is recorded before the position moves, so that a crash cannot hide it."""
        async with asyncio.timeout(_COMMIT_SECONDS):
            start = (await self.consumer.beginning_offsets([partition]))[partition]
        await self._on_restart(partition.topic, partition.partition, wanted, start)
        if not self.has_left and partition in self.consumer.assignment():
            self.consumer.seek(partition, start)
            self._reached.pop(partition, None)

    async def _new_positions(self) -> dict[TopicPartition, int]:
        """Positions also pass transaction markers, which would else stay as lag and later count as lost."""
        positions = {}
        for partition in self.consumer.assignment():
            with contextlib.suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):  # a position that is known comes without a wait
                    positions[partition] = await self.consumer.position(partition)
        moved = {partition: at for partition, at in positions.items() if at != self._reached.get(partition)}
        self._reached = positions
        return moved

"""Copies the change log to a Kafka topic. One worker does it at a time, and no fault here ends a worker."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import TopicAuthorizationFailedError, UnknownTopicOrPartitionError
from tenacity import AsyncRetrying, RetryCallState, wait_exponential

from wakeline_schemas.limits import MIB
from wakeline_schemas.settings import Settings
from wakeline_service.retrying import DatabaseRetry
from wakeline_store.changes.blocks import Entry
from wakeline_store.mongo.connection import DatabaseError, describe
from wakeline_store.mongo.leases import Lease
from wakeline_store.store import Store
from wakeline_worker.kafka.connection import connection_options, stop_within
from wakeline_worker.kafka.internals import murmur2
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_LEASE_SECONDS = 10
_BYTES_AT_ONCE = 4 * MIB
_IDLE_SECONDS = 0.2
_FIRST_WAIT_SECONDS = 2.0
_LONGEST_WAIT_SECONDS = 30.0
_STALL_SECONDS = 30
_STOP_SECONDS = 3
_ANSWER_MS = 10_000
# With the largest change event, still under a topic's default limit of 1 MB.
_PRODUCER_BATCH_BYTES = 256 * 1024


class Publisher:
    def __init__(self, settings: Settings, store: Store, retry: DatabaseRetry, folded: asyncio.Event) -> None:
        self._settings = settings
        self._topic = settings.changes_topic
        self._store = store
        self._retry = retry
        self._folded = folded

    async def run(self, stopping: asyncio.Event) -> None:
        """A batch that a stop cuts off is published again by the next holder."""
        work = asyncio.create_task(self._compete())
        try:
            await stopping.wait()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _compete(self) -> None:
        if not self._topic:
            await self._retry.until_stored(self._store.topic.let_go)
        while self._topic and self._settings.kafka_bootstrap:
            waits = wait_exponential(_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
            async for attempt in AsyncRetrying(wait=waits):
                with attempt:
                    await self._publish_unless_another_does(attempt.retry_state)
            await asyncio.sleep(_FIRST_WAIT_SECONDS)

    async def _publish_unless_another_does(self, retries: RetryCallState) -> None:
        async with AsyncExitStack() as cleanup:
            try:
                async with self._store.leases.hold("topic", _LEASE_SECONDS) as lease:
                    if lease is not None:
                        await self._publish(lease, cleanup, retries)
            except Exception as error:
                log.warning("cannot publish changes", topic=self._topic, reason=_explain(error))
                raise

    async def _publish(self, lease: Lease, cleanup: AsyncExitStack, retries: RetryCallState) -> None:
        position = await self._store.topic.take_up()
        producer = await self._connect(cleanup)
        receipts: list[Any] = []
        while not lease.is_lost:
            self._folded.clear()
            # The next entries are made ready while Kafka acknowledges those before.
            entries = await self._store.changes.read(position, enough_bytes=_BYTES_AT_ONCE)
            partitions = sorted(await producer.partitions_for(self._topic)) if entries else []
            batches = list(_batches(producer, entries, partitions))
            if receipts:
                await self._wait_for_kafka(receipts)
                await self._store.topic.advance(position)
                retries.attempt_number = 1  # after progress, the waits start short again
            receipts = [await producer.send_batch(batch, self._topic, partition=at) for at, batch in batches]
            if entries:
                position = entries[-1].offset
            else:
                await pause(self._folded, _IDLE_SECONDS)

    async def _connect(self, cleanup: AsyncExitStack) -> AIOKafkaProducer:
        # An idempotent producer retries by itself, in order, for as long as the broker is away.
        producer = AIOKafkaProducer(
            **connection_options(self._settings),
            enable_idempotence=True,
            max_batch_size=_PRODUCER_BATCH_BYTES,
            request_timeout_ms=_ANSWER_MS,
            retry_backoff_ms=1_000,
        )
        cleanup.push_async_callback(lambda: stop_within(_STOP_SECONDS, producer.stop()))
        await asyncio.wait_for(producer.start(), _STALL_SECONDS)
        return producer

    async def _wait_for_kafka(self, receipts: list[Any]) -> None:
        acknowledged = asyncio.gather(*receipts)
        while not (await asyncio.wait([acknowledged], timeout=_STALL_SECONDS))[0]:
            log.warning(
                "cannot publish changes", topic=self._topic, reason="Kafka does not acknowledge them."
            )
        acknowledged.result()


def _batches(
    producer: AIOKafkaProducer, entries: list[Entry], partitions: list[int]
) -> Iterator[tuple[int, Any]]:
    """Sending each record by itself would cost several times as much."""
    batches: dict[int, list[Any]] = {partition: [producer.create_batch()] for partition in partitions}
    for entry in entries:
        key, headers = _entity_id(entry.body), [("offset", b"%d" % entry.offset)]
        own = batches[partitions[_hash_as_java_does(key) % len(partitions)]]
        while not own[-1].append(timestamp=None, key=key, value=entry.body, headers=headers):
            own.append(producer.create_batch())  # an empty one takes a record of any size
    # In rounds, since a request carries one batch of each partition.
    for one_of_each in zip_longest(*batches.values()):
        for partition, batch in zip(partitions, one_of_each, strict=True):
            if batch is not None and batch.record_count():
                yield partition, batch


@lru_cache(10_000)
def _hash_as_java_does(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF


def _entity_id(body: bytes) -> bytes:
    """It comes before any text of a user's, so there is no need to parse the rest."""
    start = body.index(b'"entityId":"') + len(b'"entityId":"')
    return body[start : body.index(b'"', start)]


def _explain(error: Exception) -> str:
    if isinstance(error, DatabaseError):
        return describe(error)
    if isinstance(error, UnknownTopicOrPartitionError):
        return "The topic does not exist. Create it, or set WAKELINE_CHANGES_TOPIC to nothing."
    if isinstance(error, TopicAuthorizationFailedError):
        return "Kafka does not let this user write to the topic."
    return f"Sending to Kafka failed ({type(error).__name__}). The changes wait in the log."

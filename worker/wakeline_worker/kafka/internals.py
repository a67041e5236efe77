"""The only module that reaches past aiokafka's public interface. pyproject.toml bounds its version."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, client
from aiokafka.admin import client as admin_client
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.consumer import fetcher
from aiokafka.partitioner import murmur2
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.memory_records import MemoryRecords

from wakeline_schemas.limits import BATCH_BYTES
from wakeline_worker.kafka.records import Record, batches_in, is_compressed, records_in

__all__ = [
    "MetadataRequest",
    "close_sockets",
    "collect_hosts",
    "create_conn",
    "create_no_topics",
    "has_broken_down",
    "inflate_in_pieces",
    "murmur2",
]


def has_broken_down(consumer: AIOKafkaConsumer) -> bool:
    """aiokafka never restarts these tasks, and without its fetcher a consumer just looks idle for ever."""
    return bool(consumer._fetcher._fetch_task.done() or consumer._coordinator._coordination_task.done())


async def close_sockets(consumer: AIOKafkaConsumer) -> None:
    """`stop` leaves the connections open when it meets a dead task, or is cut short."""
    for task in (consumer._coordinator._heartbeat_task, consumer._fetcher._fetch_task):
        if task is not None:
            task.cancel()  # it would connect again, and a heartbeat would keep the partitions
    await consumer._client.close()


def create_no_topics() -> None:
    """aiokafka asks the broker to create each topic that it names, and has no option for it.

    The topic would get the broker's defaults: one partition, and 1 MB. This holds for the whole process.
    """
    request = partial(MetadataRequest, allow_auto_topic_creation=False)
    client.MetadataRequest = admin_client.MetadataRequest = request


def inflate_in_pieces() -> None:
    """aiokafka inflates a batch whole, and has no option or hook for it. This holds for the whole process."""
    fetcher.MemoryRecords, fetcher.FetchResult = _FetchedBatches, _FetchResult


class _CompressedBatch:
    """aiokafka's batch, which still answers for the checksum and the transaction, with our records."""

    def __init__(self, batch: Any, raw: memoryview) -> None:
        self._batch, self._raw = batch, raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Record]:
        return records_in(self._raw)


class _FetchedBatches:
    def __init__(self, fetched: bytes) -> None:
        self._batches, self._raws = MemoryRecords(fetched), batches_in(fetched)
        self.has_next, self.size_in_bytes = self._batches.has_next, self._batches.size_in_bytes

    def next_batch(self) -> Any:
        batch, raw = self._batches.next_batch(), next(self._raws)
        return _CompressedBatch(batch, raw) if is_compressed(raw) and not batch.is_control_batch else batch


class _FetchResult(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Iterator[ConsumerRecord] | None

    def getall(self, max_records: int | None = None) -> list[ConsumerRecord]:
        """As aiokafka's, but it also stops at a size: a few records can inflate to hundreds of megabytes."""
        if not self.check_assignment(self._topic_partition) or self._partition_records is None:
            return []
        taken, size = [], 0
        for record in self._partition_records:
            taken.append(record)
            size += record.serialized_value_size
            if len(taken) == max_records or size >= BATCH_BYTES:
                self._update_position()
                return taken
        self._update_position()
        self._partition_records = None
        return taken

"""Reading change events from the log and from the topic."""

import json
import secrets
import time
from datetime import UTC, datetime

from aiokafka.partitioner import murmur2
from confluent_kafka import Consumer

from tests.support.deployment import PARTITIONS
from tests.support.events import encode
from tests.support.in_process import InProcess
from tests.support.waiting import eventually
from wakeline_service.ingest.ingestor import Message
from wakeline_store.changes.blocks import entries_of


def hours_ago(hours=0):
    return datetime.fromtimestamp(time.time() - hours * 3600, UTC).isoformat()


def logged(deployment):
    """Each entry's bytes, by offset."""
    return {entry.offset: entry.body for entry in entries_in(deployment.database)}


def entries_in(database):
    return [entry for block in database["changes"].find(sort=[("_id", 1)]) for entry in entries_of(block)]


def published(deployment, count):
    """The topic's records as (offset, key, value), once `count` distinct offsets have come."""
    settings, records = deployment.settings, []
    config = {"bootstrap.servers": settings.kafka_bootstrap, "group.id": secrets.token_hex(6)}
    consumer = Consumer(config | {"auto.offset.reset": "earliest", "enable.auto.commit": False})
    consumer.subscribe([settings.changes_topic])

    def has_all():
        for record in consumer.consume(1_000, 0.2):
            if not record.error():
                assert record.partition() == (murmur2(record.key()) & 0x7FFFFFFF) % PARTITIONS  # as Java's
                records.append((int(dict(record.headers())["offset"]), record.key().decode(), record.value()))
        return len({offset for offset, _, _ in records}) >= count

    try:
        eventually(has_all, 120)
    finally:
        consumer.close()
    return records


class ChangeRecorder(InProcess):
    """Ingests and folds in the test's process, and tells what that logged."""

    def entries(self, *events):
        return self.run(self._entries(events))

    def changes_from(self, *events):
        return [json.loads(entry.body) for entry in self.entries(*events)]

    async def _entries(self, events):
        store = self.stores[0]
        before = (await store.changes.head()).offset
        messages = [Message(event if isinstance(event, bytes) else encode(event)) for event in events]
        await self.backends[0].ingestor.process(messages)
        await self.backends[0].folds.folded()
        return await store.changes.read(before, 100_000)

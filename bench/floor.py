"""The least that any durable ingest does: parse, hash, compress, insert, commit."""

from hashlib import sha256

import orjson
import uvloop
from aiokafka import AIOKafkaConsumer

from wakeline_schemas.limits import MIB
from wakeline_schemas.settings import Settings
from wakeline_store.mongo.compression import compress
from wakeline_store.mongo.connection import connect


def row_of(raw: bytes) -> dict[str, bytes]:
    canonical = orjson.dumps(orjson.loads(raw), option=orjson.OPT_SORT_KEYS)
    return {"_id": sha256(canonical).digest()[:16], "payload": compress(raw)}


async def main() -> None:
    settings = Settings()
    events = connect(settings.required_mongo_url())[settings.mongo_db]["events"]
    async with AIOKafkaConsumer(
        *settings.kafka_topics,
        bootstrap_servers=settings.kafka_bootstrap,
        group_id=settings.kafka_group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=200,
        max_partition_fetch_bytes=4 * MIB,
    ) as consumer:
        while True:
            batch = await consumer.getmany(timeout_ms=200, max_records=1_000)
            rows = [row_of(record.value) for records in batch.values() for record in records]
            if rows:
                await events.insert_many(rows, ordered=False)
                await consumer.commit()


if __name__ == "__main__":
    uvloop.run(main())

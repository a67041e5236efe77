"""These fail when aiokafka moves what `wakeline_worker.kafka.internals` reaches for."""

import asyncio
import re
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from wakeline_worker.kafka import internals
from wakeline_worker.kafka.records import Record

ROOT = Path(__file__).parents[2]
INTERNAL = re.compile(
    r"aiokafka\.(?!abc|admin|errors|helpers)[a-z_]+ import|\b(consumer|producer|admin)\._[a-z]"
)


@pytest.mark.parametrize(
    "task_of",
    [
        lambda consumer: consumer._fetcher._fetch_task,
        lambda consumer: consumer._coordinator._coordination_task,
    ],
    ids=["fetcher", "coordinator"],
)
async def test_a_dead_task_is_noticed_and_its_sockets_can_be_closed(deployment, task_of):
    settings = deployment.settings
    consumer = AIOKafkaConsumer(bootstrap_servers=settings.kafka_bootstrap, group_id=settings.kafka_group)
    await consumer.start()
    await consumer.topics()
    connections = list(consumer._client._conns.values())
    assert any(connection.connected() for connection in connections)
    assert not internals.has_broken_down(consumer)

    task_of(consumer).cancel()
    await asyncio.wait([task_of(consumer)])
    assert internals.has_broken_down(consumer)
    await internals.close_sockets(consumer)
    await asyncio.wait_for(asyncio.wait([consumer._fetcher._fetch_task]), 60)
    assert not any(connection.connected() for connection in connections)
    await asyncio.gather(consumer.stop(), return_exceptions=True)


async def test_a_single_connection_can_ask_a_broker(deployment):
    [(host, port, _)] = internals.collect_hosts([deployment.settings.kafka_bootstrap])
    connection = await internals.create_conn(host, port, request_timeout_ms=15_000)
    try:
        assert (await connection.send(internals.MetadataRequest([]))).brokers
    finally:
        connection.close()


def test_keys_hash_as_in_java():
    assert internals.murmur2(b"foobar") == -790332482 % 2**32


def test_no_other_module_reaches_inside():
    sources = ROOT.glob("*/wakeline*/**/*.py")
    assert [path.name for path in sources if INTERNAL.search(path.read_text())] == ["internals.py"]


def test_a_compressed_batch_is_ours_to_read_and_aiokafkas_to_check(monkeypatch):
    for name in ("MemoryRecords", "FetchResult"):  # put back after the test
        monkeypatch.setattr(fetcher, name, getattr(fetcher, name))
    internals.inflate_in_pieces()
    zstd = 4
    builder = DefaultRecordBatchBuilder(2, zstd, False, -1, -1, -1, 2**20)
    builder.append(0, 0, None, b"x" * 1_000, [])
    raw = bytes(builder.build())
    batches = fetcher.MemoryRecords(raw + raw[:-1] + bytes([raw[-1] ^ 1]))
    whole, damaged = batches.next_batch(), batches.next_batch()
    assert (whole.validate_crc(), damaged.validate_crc()) == (True, False)
    assert list(whole) == [Record(0, b"x" * 1_000)]

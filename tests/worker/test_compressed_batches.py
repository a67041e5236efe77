"""Compressed batches that inflate to far more than a worker may hold."""

import gzip
import re
import struct
import tracemalloc
import uuid
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from confluent_kafka import Producer

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from wakeline_lineage.parse.parser import EventParser, event_id_of
from wakeline_schemas.limits import MAX_EVENT_BYTES, MAX_INFLATED_BYTES, MIB
from wakeline_worker.kafka.records import Unread, records_in

pytestmark = pytest.mark.slow

CODECS = {"gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
# librdkafka's options for one batch of all that is produced before the flush.
ONE_BATCH = {"message_max_bytes": 10**9, "batch_size": 10**9, "linger_ms": 60_000}


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("compressed"), create_topic=False) as deployment:
        deployment.create_topics(deployment.topic, partitions=1)
        yield deployment.start()


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex}"


def event(namespace, job, size=1_000):
    raw = encode(run_event(job, namespace=namespace, padding="HERE"))
    return raw.replace(b"HERE", b"x" * (size - len(raw) + 4))


def processed(stack, namespace):
    stack.drain()
    events = stack.all("events", jobNamespace=namespace, status="processed")
    return {each["jobName"]: each["origin"]["offset"] for each in events}


def failure_at(stack, offset):
    [failed] = [each for each in stack.all("events", status="failed") if each["origin"]["offset"] == offset]
    return failed


def built(codec, values):
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, 2**30)
    for offset, value in enumerate(values):
        builder.append(offset, 0, b"key", value, [("header", b"value")])
    return memoryview(bytes(builder.build()))


@pytest.mark.parametrize("codec", CODECS)
def test_an_event_at_the_size_limit_gets_through(stack, namespace, codec):
    stack.produce([event(namespace, "large", MAX_EVENT_BYTES)], compression_type=codec)
    assert list(processed(stack, namespace)) == ["large"]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_record_over_the_limit_fails_alone(stack, namespace, codec):
    records = [event(namespace, "before"), bytes(MAX_INFLATED_BYTES + 1), event(namespace, "after")]
    stack.produce(records, compression_type=codec, **ONE_BATCH)
    offsets = processed(stack, namespace)
    assert sorted(offsets) == ["after", "before"]
    at = offsets["before"] + 1
    error = failure_at(stack, at)["error"]
    assert error["code"] == "TOO_LARGE"
    assert f"topic {stack.topic}, partition 0, offsets {at} to {at})" in error["message"]


def test_a_snappy_block_over_the_limit_fails_with_its_offsets(stack, namespace):
    stack.produce([event(namespace, "before")])
    stack.produce([event(namespace, "in", MIB)] * 65, compression_type="snappy", **ONE_BATCH)
    stack.produce([event(namespace, "after")], compression_type="snappy")
    offsets = processed(stack, namespace)
    assert sorted(offsets) == ["after", "before"]
    first, last = offsets["before"] + 1, offsets["after"] - 1
    failed = failure_at(stack, first)
    assert f"offsets {first} to {last}) inflate to over 64 MiB" in failed["error"]["message"]
    # A replay parses the payload again.
    note = stack.request("GET", f"events/{failed['id']}/raw").content
    assert event_id_of(note) == failed["id"]
    assert EventParser().parse(note, 0).failure.message == failed["error"]["message"]


async def test_snappy_in_small_blocks_has_no_limit_on_the_batch(stack, services, namespace):
    options = {"compression_type": "snappy", "max_batch_size": 2**27, "max_request_size": 2**27}
    async with AIOKafkaProducer(bootstrap_servers=services.kafka_bootstrap, **options) as producer:
        batch = producer.create_batch()
        for number in range(65):
            batch.append(key=b"key", value=event(namespace, f"job{number}", MIB), timestamp=None)
        await (await producer.send_batch(batch, stack.topic, partition=0))
    assert len(processed(stack, namespace)) == 65


def test_an_aborted_compressed_batch_is_never_seen(stack, services, namespace):
    config = {"transactional.id": namespace, "compression.type": "zstd"}
    producer = Producer(config | {"bootstrap.servers": services.kafka_bootstrap})
    producer.init_transactions(60)
    for job, end in [("aborted", producer.abort_transaction), ("committed", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce(stack.topic, event(namespace, job, 5_000))
        assert producer.flush(60) == 0
        end(60)
    stack.produce([event(namespace, "plain")])
    assert sorted(processed(stack, namespace)) == ["committed", "plain"]


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak from /proc")
@pytest.mark.parametrize(
    "batches", [[[MIB] * 400], [[1_000]] + [[MAX_EVENT_BYTES]] * 10], ids=["one batch", "one fetch"]
)
def test_a_worker_never_holds_all_that_it_fetched(services, tmp_path, namespace, batches):
    with Deployment(services, tmp_path, create_topic=False) as deployment:
        deployment.forks = False  # a fork would start with the memory of the test run
        deployment.create_topics(deployment.topic, partitions=1)
        for sizes in batches:
            records = (event(namespace, "large", size) for size in sizes)
            deployment.produce(records, compression_type="zstd", **ONE_BATCH)
        worker = deployment.start_worker()
        deployment.drain()
        status = Path(f"/proc/{worker.popen.pid}/status").read_text()
        stored = deployment.database["events"].count_documents({"status": "processed"})
    assert stored == sum(map(len, batches))
    assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 < sum(map(sum, batches))


@pytest.mark.parametrize("codec", CODECS)
def test_a_batch_is_inflated_only_as_far_as_it_is_read(codec):
    batch = built(codec, [bytes(MIB)] * 40)
    tracemalloc.start()
    try:
        sizes = [len(record.value) for record in records_in(batch)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sizes == [MIB] * 40
    assert peak < 8 * MIB


@pytest.mark.parametrize("codec", CODECS)
def test_values_are_read_past_keys_and_headers(codec):
    values = [b"a" * 200_000, None, b"", b"last"]
    assert [record[:2] for record in records_in(built(codec, values))] == list(enumerate(values))


@pytest.mark.parametrize("codec", CODECS)
def test_a_batch_that_is_cut_short_is_corrupt(codec):
    with pytest.raises(CorruptRecordException):
        list(records_in(built(codec, [b"a" * 200_000])[:-12]))


def old_message(magic, offset, value, codec=0):
    body = (
        struct.pack(">Ibb", 7, magic, codec) + bytes(8 * magic) + struct.pack(">ii", -1, len(value)) + value
    )
    return struct.pack(">qi", offset, len(body)) + body


@pytest.mark.parametrize(("magic", "first"), [(0, 10), (1, 0)])
def test_the_old_formats_are_inflated_under_the_limit(magic, first):
    def read(*values):
        inner = b"".join(old_message(magic, first + n, value) for n, value in enumerate(values))
        batch = old_message(magic, 11, gzip.compress(inner, 1), CODECS["gzip"])
        return [record[:2] for record in records_in(memoryview(batch))]

    assert read(b"a", b"b") == [(10, b"a"), (11, b"b")]
    assert read(b"a", bytes(MAX_INFLATED_BYTES)) == [(11, Unread(11, 11, 7))]

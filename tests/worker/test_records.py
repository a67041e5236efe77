"""Every form that a Kafka record can take. Tests share a deployment, and each keeps to its own namespace."""

import base64
import random
import uuid

import pytest
from confluent_kafka import Producer
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

from tests.support.deployment import Deployment
from tests.support.events import DATASET_NAMESPACE, PRODUCER, at, encode, new_run_id, run_event
from wakeline_lineage.parse.parser import event_id_of

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("records"), create_topic=False) as deployment:
        # One partition, so that what follows an awkward record really waits behind it.
        deployment.create_topics(deployment.topic, partitions=1)
        deployment.start()
        yield deployment


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex}"


def outcomes(stack, namespace):
    stack.drain()
    return sorted(
        (event["jobName"], event["status"]) for event in stack.all("events", jobNamespace=namespace)
    )


def raw_of(stack, message):
    return stack.request("GET", f"events/{event_id_of(message)}/raw").content


def event_of_size(size, filler=b"x"):
    """Exactly `size` bytes long."""
    head, tail = encode(run_event(padding="HERE")).split(b"HERE")
    room = size - len(head) - len(tail)
    return head + (filler * (room // len(filler) + 1))[:room] + tail


def noise(size):
    return base64.b64encode(random.Random(0).randbytes(size))[:size]


def test_the_openlineage_client_emits_a_run_that_is_processed(stack, services, namespace):
    transport = {
        "type": "kafka",
        "topic": stack.topic,
        "config": {"bootstrap.servers": services.kafka_bootstrap},
    }
    client = OpenLineageClient(config={"transport": transport})
    run = Run(runId=new_run_id())
    for second, state in enumerate([RunState.START, RunState.COMPLETE]):
        client.emit(
            RunEvent(
                eventType=state,
                eventTime=at(second),
                run=run,
                job=Job(namespace=namespace, name="load_orders"),
                producer=PRODUCER,
                inputs=[InputDataset(namespace=DATASET_NAMESPACE, name="raw_orders")],
                outputs=[OutputDataset(namespace=DATASET_NAMESPACE, name="orders")],
            )
        )
    client.close()
    stack.drain()
    events = stack.all("events", runId=run.runId, order="asc")
    assert [(e["eventType"], e["status"]) for e in events] == [
        ("START", "processed"),
        ("COMPLETE", "processed"),
    ]
    assert not any("warnings" in event for event in events)
    names = {stack.get(f"assets/{each}")["name"] for each in events[1]["assetsCreated"]}
    assert names == {"raw_orders", "load_orders", "orders"}


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(stack, namespace, codec):
    # The producer sends a batch uncompressed unless compressing it pays.
    messages = [encode(run_event(namespace=namespace, padding="x" * 5000)) for _ in range(5)]
    stack.produce(messages, **{"compression.type": codec})
    assert outcomes(stack, namespace) == [("load_orders", "processed")] * 5


def test_a_null_record_is_skipped_and_an_empty_one_fails(stack, namespace):
    before = stack.get("events")["total"]
    stack.produce([None, encode(run_event(namespace=namespace)), None])
    assert outcomes(stack, namespace) == [("load_orders", "processed")]
    assert stack.get("events")["total"] == before + 1
    stack.produce([b""])
    stack.drain()
    assert stack.get(f"events/{event_id_of(b'')}")["error"]["code"] == "NOT_JSON"


def test_each_element_of_an_array_is_an_event_with_its_own_bytes(stack, namespace):
    elements = [
        encode(run_event('a "quoted" ], name', namespace=namespace)),
        encode(run_event("broken", namespace=namespace, run_id="")),
        b"[" + encode(run_event("nested", namespace=namespace)) + b"]",
    ]
    stack.produce([b"[ " + b" ,\n".join(elements) + b" ]", b"[]"])
    assert outcomes(stack, namespace) == [('a "quoted" ], name', "processed"), ("broken", "failed")]
    assert [raw_of(stack, element) for element in elements] == elements
    for array in (elements[2], b"[]"):
        assert stack.get(f"events/{event_id_of(array)}")["error"]["code"] == "NOT_AN_EVENT"


@pytest.mark.parametrize(
    ("size", "compressible"),
    [(32 * MIB, True), (24 * MIB, False)],
    ids=["at the limit", "over 16 MiB even when compressed"],
)
def test_a_large_event_is_processed_and_served_whole(stack, size, compressible):
    message = event_of_size(size, b"x" if compressible else noise(size))
    stack.produce([message])
    stack.drain()
    record = stack.get(f"events/{event_id_of(message)}")
    assert record["status"] == "processed"
    # Compared beforehand, so that a failure does not print megabytes.
    intact = {"payload": encode(record["payload"]) == message, "raw": raw_of(stack, message) == message}
    assert intact == {"payload": True, "raw": True}


def test_an_event_over_the_limit_fails_and_keeps_its_bytes(stack, namespace):
    message = event_of_size(32 * MIB + 1, noise(32 * MIB))
    stack.produce([message, encode(run_event(namespace=namespace))])
    assert outcomes(stack, namespace) == [("load_orders", "processed")]
    record = stack.get(f"events/{event_id_of(message)}")
    assert (record["status"], record["error"]["code"], record["payload"]) == ("failed", "TOO_LARGE", None)
    intact = raw_of(stack, message) == message
    assert intact


def test_records_of_an_aborted_transaction_are_never_seen(stack, services, namespace):
    producer = Producer({"bootstrap.servers": services.kafka_bootstrap, "transactional.id": namespace})
    producer.init_transactions(60)
    for job in ("first", "aborted", "last"):
        producer.begin_transaction()
        producer.produce(stack.topic, encode(run_event(job, namespace=namespace)))
        assert producer.flush(60) == 0
        (producer.abort_transaction if job == "aborted" else producer.commit_transaction)(60)
    # A plain record after the last transaction marker gives the drain an offset to wait for.
    stack.produce([encode(run_event("plain", namespace=namespace))])
    assert outcomes(stack, namespace) == [(job, "processed") for job in ("first", "last", "plain")]


def test_one_poison_message_among_99_costs_only_itself(stack, namespace):
    failed_before = stack.get("events", status="failed")["total"]
    messages = [encode(run_event(namespace=namespace, outputs=[f"table{n}"])) for n in range(99)]
    messages.insert(50, b'{"eventType": "START", "run": {"runId": "\xff')
    stack.produce(messages)
    assert outcomes(stack, namespace) == [("load_orders", "processed")] * 99
    assert stack.get("events", status="failed")["total"] == failed_before + 1

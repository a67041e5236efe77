"""What operators are told when workers, offsets, writes or topics go missing."""

import json
import math

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.observing import log_lines, probe, value_of
from tests.support.waiting import eventually
from wakeline_schemas.times import HOUR
from wakeline_tools.stack.ports import LOOPBACK, free_port


@pytest.fixture
def single(services, tmp_path):
    with Deployment(services, tmp_path, create_topic=False) as deployment:
        deployment.create_topics(deployment.topic, partitions=1)
        yield deployment


@pytest.fixture
def admin(services):
    return AdminClient({"bootstrap.servers": services.kafka_bootstrap})


def remove_before(admin, topic, offset):
    """Moves the log's start, as retention does."""
    for removal in admin.delete_records([TopicPartition(topic, 0, offset)]).values():
        removal.result(60)


def lost_ranges(deployment):
    ranges = deployment.get("stats")["lostOffsets"]["ranges"]
    return sorted((each["firstOffset"], each["lastOffset"]) for each in ranges)


def wait_for_reported_commit(deployment, offset):
    eventually(
        lambda: [p["committedOffset"] for p in deployment.get("stats")["lag"]["partitions"]] == [offset]
    )


def test_offsets_removed_unread_are_recorded_also_when_kafka_forgot_the_group(single, admin):
    single.produce(run_event() for _ in range(3))
    remove_before(admin, single.topic, 1)
    single.start()
    wait_for_reported_commit(single, 3)
    assert lost_ranges(single) == [], "what was gone before the first start was never ours to read"
    assert single.worker.stop() == 0
    assert single.get("stats")["workers"] == []

    single.produce(run_event() for _ in range(5))
    remove_before(admin, single.topic, 7)
    single.start_worker()
    wait_for_reported_commit(single, 8)
    assert lost_ranges(single) == [(3, 6)]
    assert value_of(single.worker, "wakeline_worker_lost_offsets_total") == 4
    assert log_lines(single.worker, "event processed") == []
    single.worker.stop()

    single.produce(run_event() for _ in range(3))
    remove_before(admin, single.topic, 10)
    for deletion in admin.delete_consumer_groups([single.settings.kafka_group]).values():
        deletion.result(60)
    single.start_worker()
    single.drain()
    assert lost_ranges(single) == [(3, 6), (8, 9)]
    assert value_of(single.api, "wakeline_lost_offsets") == 6
    latest = max(loss["noticedAt"] for loss in single.database["losses"].find())
    assert value_of(single.api, "wakeline_last_loss_timestamp_seconds") == pytest.approx(
        latest / 1e6, abs=0.01
    )
    assert single.get("stats")["totals"]["processed"] == 4


def test_transaction_markers_are_neither_lag_nor_loss_and_old_lag_is_unknown(single, admin, services):
    producer = Producer({"bootstrap.servers": services.kafka_bootstrap, "transactional.id": single.topic})
    producer.init_transactions(60)
    for finish in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(single.topic, encode(run_event()))
        producer.flush(60)
        finish(60)
    single.start()
    wait_for_reported_commit(single, 4)
    assert single.get("stats")["lag"]["total"] == 0
    single.worker.stop()
    remove_before(admin, single.topic, 4)
    single.produce([run_event(), run_event()])

    single.database["positions"].update_many({}, {"$inc": {"measuredAt": -HOUR}})
    lag = single.get("stats")["lag"]
    [partition] = lag["partitions"]
    assert (lag["total"], partition["lag"], partition["lastKnownLag"]) == (None, None, 0)
    assert partition["ageSeconds"] >= 3600
    assert math.isnan(value_of(single.api, "wakeline_kafka_lag"))
    asked = json.loads(single.cli("status", "--json").stdout)
    assert (asked["lagSource"], asked["lag"]["total"]) == ("kafka", 2)
    unasked = single.cli("status", env={"WAKELINE_KAFKA_BOOTSTRAP": f"{LOOPBACK}:{free_port()}"})
    assert "gave no offsets" in unasked.stderr
    assert "unknown (was 0)" in unasked.stdout
    assert "none is alive" in unasked.stdout

    single.start_worker()
    single.drain()
    assert lost_ranges(single) == []
    assert single.get("stats")["totals"]["processed"] == 3


def test_a_worker_is_unready_while_it_cannot_write_events_or_its_topic_is_gone(single, admin):
    worker = single.start_worker()
    single.database.command("collMod", "events", validator={"never": {"$exists": True}})
    single.produce([run_event()])
    eventually(lambda: "refused a write" in probe(worker, "/readyz").json()["checks"]["mongodb"])
    assert probe(worker, "/readyz").status_code == 503
    assert value_of(worker, "wakeline_worker_database_retries_total") >= 1
    eventually(lambda: value_of(worker, "wakeline_worker_kafka_lag", partition="0") == 1)

    single.database.command("collMod", "events", validator={})
    worker.wait_until_ready()
    single.drain()

    admin.delete_topics([single.topic])[single.topic].result(60)
    eventually(lambda: probe(worker, "/readyz").json()["checks"]["kafka"].startswith("waiting for topic"))
    assert probe(worker, "/healthz").status_code == 200

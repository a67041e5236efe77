"""A MongoDB of the test's own runs out of room, in each of the ways in which it can."""

import resource
from contextlib import closing

import pytest
import requests
from confluent_kafka import Consumer, TopicPartition

from tests.support.deployment import PARTITIONS, Deployment
from tests.support.events import run_event
from tests.support.services import Services
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

FULL = "disk is full"
OUT_OF_DISK_SPACE = 14031


@pytest.fixture
def wakeline(services, mongod, tmp_path):
    """It has stored 10 events."""
    with Deployment(Services(mongod.url, services.kafka_bootstrap), tmp_path) as deployment:
        deployment.start().produce(run_event() for _ in range(10))
        deployment.drain()
        yield deployment


def readiness(process):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"{process.url}/readyz", timeout=60)


def committed(wakeline):
    config = {
        "bootstrap.servers": wakeline.settings.kafka_bootstrap,
        "group.id": wakeline.settings.kafka_group,
    }
    with closing(Consumer(config)) as observer:
        partitions = [TopicPartition(wakeline.topic, number) for number in range(PARTITIONS)]
        return sum(max(partition.offset, 0) for partition in observer.committed(partitions, timeout=60))


def post(wakeline, event):
    return wakeline.request("POST", "/api/v1/lineage", json=event)


def assert_recovers(wakeline, refused):
    for process in (wakeline.worker, wakeline.api):
        process.wait_until_ready()
        assert "Traceback" not in process.log
    assert post(wakeline, refused).status_code == 200
    wakeline.drain()
    assert [wakeline.get("events", status=status)["total"] for status in ("processed", "failed")] == [31, 0]
    assert wakeline.get("runs")["total"] == 31


def test_refused_writes_are_an_outage_that_names_the_disk(mongod, wakeline):
    writes = ["insert", "update", "delete", "findAndModify", "commitTransaction"]
    refusal = {"failCommands": writes, "errorCode": OUT_OF_DISK_SPACE, "appName": "wakeline"}
    mongod.command("configureFailPoint", "failCommand", mode="alwaysOn", data=refusal)
    try:
        wakeline.produce(run_event() for _ in range(20))
        eventually(lambda: wakeline.worker.log.count(FULL) > 10)
        reply = post(wakeline, refused := run_event())
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
        assert FULL in reply.text
        for probe in map(readiness, (wakeline.worker, wakeline.api)):
            assert (probe.status_code, FULL in probe.text) == (503, True)
        assert (committed(wakeline), wakeline.database.events.count_documents({})) == (10, 10)
    finally:
        mongod.command("configureFailPoint", "failCommand", mode="off")
    assert_recovers(wakeline, refused)


def test_a_mongod_that_dies_of_a_journal_that_cannot_grow_loses_nothing(mongod, wakeline):
    process = mongod.daemon.process()
    process.rlimit(resource.RLIMIT_CORE, (0, 0))
    process.rlimit(resource.RLIMIT_FSIZE, (1, 1))
    try:
        wakeline.produce(run_event() for _ in range(20))
        eventually(lambda: not mongod.daemon.is_running())
        eventually(lambda: "check its disk space" in wakeline.worker.log)
        refused = run_event()
        assert post(wakeline, refused).status_code == 503
        assert committed(wakeline) == 10
    finally:
        mongod.daemon.stop(timeout_seconds=1)
        mongod.start()
    assert_recovers(wakeline, refused)


def test_a_worker_waits_for_room_to_build_an_index(mongod, wakeline):
    wakeline.database.events.drop_index("producer")
    mongod.command("setParameter", indexBuildMinAvailableDiskSpaceMB=8 * 1024 * 1024)
    try:
        worker = wakeline.start_worker(wait=False)
        eventually(lambda: "MongoDB's disk is full" in worker.log)
    finally:
        mongod.command("setParameter", indexBuildMinAvailableDiskSpaceMB=0)
    worker.wait_until_ready()
    assert "producer" in wakeline.database.events.index_information()

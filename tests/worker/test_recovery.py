"""The worker is stopped, killed, or left without something that it needs."""

import asyncio
import itertools
from contextlib import contextmanager
from unittest.mock import AsyncMock

import pytest
from aiokafka import AIOKafkaConsumer
from confluent_kafka import Producer

from tests.support.deployment import SHORT_SESSION_SECONDS, Deployment
from tests.support.events import at, encode, run_event
from tests.support.proxy import MongoProxy, Proxy
from tests.support.waiting import eventually
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_service.ingest.ingestor import Ingestor
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.process import Worker

BACKLOG = 6000


def messages(count):
    return [
        encode(run_event(f"job{n % 20}", time=at(n), inputs=[f"source{n % 20}"], outputs=[f"table{n % 20}"]))
        for n in range(count)
    ]


def stored(deployment):
    return deployment.database["events"].count_documents({})


def assert_each_processed_once(deployment, sent):
    deployment.drain()
    events = deployment.all("events")
    assert sorted(event["id"] for event in events) == sorted(map(event_id_of, sent))
    assert {event["status"] for event in events} == {"processed"}
    asset_ids = {each for event in events for each in event["assetsCreated"]}
    assert sorted(asset["id"] for asset in deployment.all("assets")) == sorted(asset_ids)
    relation_ids = {each for event in events for each in event["relationsCreated"]}
    assert {deployment.get(f"relations/{each}")["id"] for each in relation_ids} == relation_ids
    jobs = {event["jobName"] for event in events}
    assert (len(asset_ids), len(relation_ids)) == (3 * len(jobs), 2 * len(jobs))


def wait_for_complaint(worker, subject, since=0):
    def complains():
        assert worker.is_running, worker.log
        return any("warning" in line and subject in line for line in worker.log[since:].splitlines())

    eventually(complains)


@contextmanager
def unstorable(deployment, message):
    """An open transaction takes the event's key, so a worker that comes to it waits there."""
    with deployment.database.client.start_session() as session:
        session.start_transaction()
        deployment.database["events"].insert_one(
            {"_id": parse_event_id(event_id_of(message))}, session=session
        )
        yield
        session.abort_transaction()


@pytest.fixture
def database_link(services):
    with MongoProxy(services.mongo_url) as proxy:
        yield proxy


def test_kill_9_in_mid_stream_loses_nothing_and_doubles_nothing(deployment):
    sent = messages(BACKLOG + 100)
    deployment.produce(sent[:BACKLOG], sticky_partitioning_linger_ms=0)
    deployment.start_api()
    eventually(lambda: deployment.request("GET", "assets").ok)  # the indexes are built
    with unstorable(deployment, sent[BACKLOG - 1]):
        worker = deployment.start_worker(wait=False, kafka_session_seconds=SHORT_SESSION_SECONDS)
        eventually(lambda: stored(deployment))
        worker.kill()
        assert 0 < stored(deployment) < BACKLOG
    deployment.produce(sent[BACKLOG:])
    deployment.start_worker()
    assert_each_processed_once(deployment, sent)


def test_sigterm_commits_what_was_stored_and_exits_cleanly(deployment):
    deployment.forks = False
    sent = messages(BACKLOG)
    deployment.produce(sent, sticky_partitioning_linger_ms=0)
    worker = deployment.start_worker(wait=False)
    eventually(lambda: stored(deployment))
    assert worker.stop() == 0
    assert "Traceback" not in worker.log

    # With the stored events gone, any that the next worker reads again would come back.
    finished = deployment.database["events"].delete_many({}).deleted_count
    deployment.start_worker()
    deployment.drain()
    assert stored(deployment) == BACKLOG - finished


@pytest.fixture
def outage(deployment, database_link):
    """A worker that has stored 20 of the messages, and holds the next 20 while MongoDB is away."""
    sent = messages(60)
    database_link.connect()
    worker = deployment.start_worker(
        wait=False, mongo_url=database_link.url, kafka_session_seconds=SHORT_SESSION_SECONDS
    )
    deployment.start_api()
    deployment.produce(sent[:20])
    deployment.drain()
    log_before = len(worker.log)
    database_link.cut()
    deployment.produce(sent[20:40])
    wait_for_complaint(worker, "MongoDB", since=log_before)
    deployment.produce(sent[40:])
    return worker, sent


def test_a_database_outage_marks_nothing_failed(deployment, database_link, outage):
    assert stored(deployment) == 20
    database_link.connect()
    assert_each_processed_once(deployment, outage[1])


def test_a_batch_that_was_read_but_not_stored_outlives_its_worker(deployment, outage):
    worker, sent = outage
    worker.kill()
    deployment.start_worker()
    assert_each_processed_once(deployment, sent)


async def test_a_batch_that_overtakes_another_commits_nothing(deployment, monkeypatch):
    write, commit = Ingestor.write, AIOKafkaConsumer.commit
    sent, numbers, steps, overtaken = messages(BACKLOG), itertools.count(1), [], asyncio.Event()

    async def hold_the_first(ingestor, arrivals):
        if not arrivals:
            return await write(ingestor, arrivals)
        if (number := next(numbers)) == 1:
            await overtaken.wait()
        written = await write(ingestor, arrivals)
        steps.append(f"wrote {number}")
        overtaken.set()
        return written

    async def note_commit(consumer, offsets):
        if any(offsets.values()):
            steps.append("commit")
        await commit(consumer, offsets)

    monkeypatch.setattr(Ingestor, "write", hold_the_first)
    monkeypatch.setattr(AIOKafkaConsumer, "commit", note_commit)
    # With no I/O between a write and its commit, an early commit would always come before the first write.
    monkeypatch.setattr(FoldLoop, "after_write", AsyncMock())
    # The first batch may be taken before the lag of the other partitions is known.
    monkeypatch.setattr(AIOKafkaConsumer, "last_stable_offset", lambda *_: 10**6)
    await asyncio.to_thread(deployment.produce, sent)
    worker, stopping = Worker(deployment.settings), asyncio.Event()
    running = asyncio.create_task(worker.run(stopping))
    try:
        await asyncio.to_thread(deployment.drain)
        assert steps[:3] == ["wrote 2", "wrote 1", "commit"]
        assert stored(deployment) == BACKLOG
    finally:
        overtaken.set()
        stopping.set()
        await running


async def test_a_backlog_that_cannot_be_read_does_not_hold_back_other_records(deployment, monkeypatch):
    monkeypatch.setattr(AIOKafkaConsumer, "last_stable_offset", lambda *_: 10**6)
    producer, trickle = Producer({"bootstrap.servers": deployment.settings.kafka_bootstrap}), messages(900)
    worker, stopping = Worker(deployment.settings), asyncio.Event()
    running = asyncio.create_task(worker.run(stopping))
    try:
        while not stored(deployment):
            assert trickle, "nothing was stored while records kept coming"
            producer.produce(deployment.topic, trickle.pop())
            await asyncio.sleep(0.04)
    finally:
        stopping.set()
        await running


def test_the_worker_waits_for_a_database_a_broker_and_a_topic(services, tmp_path, database_link):
    sent = messages(5)
    with (
        Deployment(services, tmp_path, create_topic=False) as deployment,
        Proxy(services.kafka_bootstrap) as broker_link,
    ):
        worker = deployment.start_worker(
            wait=False, mongo_url=database_link.url, kafka_bootstrap=broker_link.address
        )
        deployment.start_api()
        wait_for_complaint(worker, "MongoDB")
        database_link.connect()
        wait_for_complaint(worker, "Kafka")
        broker_link.connect()
        wait_for_complaint(worker, deployment.topic)
        deployment.create_topics(deployment.topic)
        deployment.produce(sent)
        assert_each_processed_once(deployment, sent)
        worker.wait_until_ready()


def test_a_waiting_worker_stops_cleanly_on_sigterm(deployment, database_link):
    deployment.forks = False
    worker = deployment.start_worker(wait=False, mongo_url=database_link.url)
    wait_for_complaint(worker, "MongoDB")
    assert worker.stop() == 0


def test_a_database_in_a_newer_format_is_refused_and_left_alone(deployment):
    assert deployment.start_worker().stop() == 0
    meta = deployment.database["meta"]
    newer = meta.find_one({"_id": "format"})["version"] + 1
    meta.update_one({"_id": "format"}, {"$set": {"version": newer}})
    deployment.produce(messages(1))

    for process in (deployment.start_worker(wait=False), deployment.start_api(wait=False)):
        assert process.popen.wait(60) == 1
        assert "format" in process.log
        assert "Traceback" not in process.log
    assert meta.find_one({"_id": "format"})["version"] == newer
    assert stored(deployment) == 0

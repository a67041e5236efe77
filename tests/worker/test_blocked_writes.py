"""A worker keeps its partitions only while it can write."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from confluent_kafka.admin import AdminClient

from tests.support.deployment import PARTITIONS
from tests.support.events import encode, run_event
from tests.support.proxy import MongoProxy
from tests.support.waiting import eventually
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import event_id
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Ingestor
from wakeline_tools.stack.variables import settings_from
from wakeline_worker import consumer
from wakeline_worker.process import Worker


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(consumer, "_BLOCKED_SECONDS", 1)


@asynccontextmanager
async def working(settings):
    stopping = asyncio.Event()
    running = asyncio.create_task(Worker(settings).run(stopping))
    try:
        yield
    finally:
        stopping.set()
        await running


def members(deployment):
    """Each member of the group, with how many partitions it has."""
    group = deployment.settings.kafka_group
    admin = AdminClient({"bootstrap.servers": deployment.settings.kafka_bootstrap})
    found = admin.describe_consumer_groups([group])[group].result(60).members
    return {each.member_id: len(each.assignment.topic_partitions) for each in found}


def send_and_drain(deployment, sent):
    """The new events go to every partition, all but surely."""
    new = [encode(run_event(f"job{len(sent) + n}")) for n in range(60)]
    sent += new
    deployment.produce(new, sticky_partitioning_linger_ms=0)
    deployment.drain()
    rows = deployment.database["events"].find({"status": "processed"})
    assert {event_id(row["_id"]) for row in rows} == set(map(event_id_of, sent))


async def test_a_worker_that_cannot_write_leaves_the_group_and_comes_back(deployment, services):
    def story():
        sent = []
        healthy = deployment.start_worker()
        eventually(lambda: sorted(members(deployment).values()) == [1, PARTITIONS - 1])
        send_and_drain(deployment, sent)

        link.cut()
        send_and_drain(deployment, sent)
        assert list(members(deployment).values()) == [PARTITIONS]

        assert healthy.stop() == 0
        link.connect()
        send_and_drain(deployment, sent)

    with MongoProxy(services.mongo_url) as link:
        link.connect()
        async with working(settings_from(deployment.env | {"WAKELINE_MONGO_URL": link.url})):
            await asyncio.to_thread(story)


async def test_a_write_that_is_only_slow_keeps_its_partitions(deployment, monkeypatch):
    write, asked, holding = Ingestor.write, asyncio.Semaphore(0), []

    async def ready(_backend):
        asked.release()
        return "ok"

    async def write_after_two_probes(ingestor, arrivals):
        if arrivals and not holding:
            holding.append(await asyncio.to_thread(members, deployment))
            for _ in range(2):
                await asked.acquire()
        return await write(ingestor, arrivals)

    monkeypatch.setattr(Backend, "readiness", ready)
    monkeypatch.setattr(Ingestor, "write", write_after_two_probes)
    async with working(deployment.settings):
        await asyncio.to_thread(send_and_drain, deployment, [])
        assert [members(deployment)] == holding

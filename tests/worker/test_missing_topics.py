"""A broker that creates topics on demand, as Kafka does by default, is never asked to."""

import asyncio

import pytest
from confluent_kafka.admin import AdminClient
from structlog.testing import capture_logs

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline.sending import kafka as sending
from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.kafka import start_kafka
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.topics import ensure_topics
from wakeline_worker import publishing
from wakeline_worker.process import Worker


@pytest.fixture(scope="module")
def broker(own_servers, tmp_path_factory):
    port, properties = free_port(), {"auto.create.topics.enable": "true"}
    daemon = start_kafka(
        tmp_path_factory.mktemp("kafka"),
        port,
        free_port(),
        properties=properties,
        jvm_options=["-XX:TieredStopAtLevel=1"],
    )
    try:
        daemon.wait_until(lambda: ensure_topics(f"{LOOPBACK}:{port}", []))
        yield f"{LOOPBACK}:{port}"
    finally:
        daemon.stop(timeout_seconds=0)


@pytest.fixture
def deployment(services, broker, tmp_path):
    own = Services(services.mongo_url, broker)
    with Deployment(own, tmp_path, create_topic=False, changes_topic=True) as unstarted:
        yield unstarted


def topics_made_for(deployment):
    """Topics are created in order, so those that were asked for exist once a later one does."""
    admin = AdminClient({"bootstrap.servers": deployment.settings.kafka_bootstrap})
    name = f"later-{deployment.topic}"
    deployment.produce([b"x"], name, topic_metadata_refresh_fast_interval_ms=50)
    eventually(lambda: name in admin.list_topics(timeout=60).topics)
    return {each for each in admin.list_topics(timeout=60).topics if each.startswith(deployment.topic)}


async def test_a_worker_creates_neither_a_topic_that_it_reads_nor_the_one_that_it_writes(
    deployment, monkeypatch
):
    monkeypatch.setattr(publishing, "_ANSWER_MS", 1_000)
    deployment.create_topics(deployment.topic)
    deployment.env["WAKELINE_KAFKA_TOPICS"] += f",{deployment.topic}-missing"
    deployment.produce([run_event()])
    stopping = asyncio.Event()
    with capture_logs() as logs:
        running = asyncio.create_task(Worker(deployment.settings).run(stopping))
        try:
            await asyncio.to_thread(eventually, lambda: "The topic does not exist" in str(logs))
        finally:
            stopping.set()
            await running
    assert topics_made_for(deployment) == {deployment.topic}


async def test_sending_to_a_missing_topic_fails_and_creates_none(deployment, monkeypatch):
    monkeypatch.setattr(sending, "_REQUEST_TIMEOUT_SECONDS", 2)
    with pytest.raises(WakelineError, match=f"has no topic {deployment.topic}"):
        async with sending.open_kafka_sender(deployment.settings) as sender:
            await sender.send([encode(run_event())])
    assert topics_made_for(deployment) == set()

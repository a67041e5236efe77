"""Faults that aiokafka does not get over by itself."""

import asyncio

import pytest
from confluent_kafka import Producer

from tests.chaos.servers import Broker
from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline_worker.process import Worker

pytestmark = pytest.mark.slow

PARTITIONS = 30  # they are fetched in random order, and the corrupt one must not come first


@pytest.fixture
def broker(own_servers, tmp_path):
    own = Broker(tmp_path)
    try:
        own.start()
        yield own
    finally:
        own.kill()


def overwrite(segment, old, new):
    with segment.open("r+b") as file:
        file.seek(file.read().index(old))
        file.write(new)


def test_a_corrupt_batch_holds_up_its_own_partition_and_loses_nothing(services, broker, tmp_path):
    with Deployment(Services(services.mongo_url, broker.bootstrap), tmp_path, create_topic=False) as stack:
        stack.create_topics(stack.topic, partitions=PARTITIONS)
        producer, events = Producer(broker.client_config), stack.database.events

        def send_to_each_partition(job):
            for partition in range(PARTITIONS):
                producer.produce(stack.topic, encode(run_event(job)), partition=partition)
            assert producer.flush(60) == 0

        # With offsets to go on from, the next worker gets all partitions in one fetch.
        send_to_each_partition("first")
        worker = stack.start_worker()
        stack.drain()
        worker.stop()
        send_to_each_partition("second")
        [segment] = (tmp_path / "kafka" / f"{stack.topic}-0").glob("*.log")
        overwrite(segment, b"second", b"rotten")
        worker = stack.start_worker(wait=False)
        eventually(lambda: events.count_documents({"jobName": "second"}) == PARTITIONS - 1)
        eventually(lambda: "Invalid CRC" in worker.log)
        overwrite(segment, b"rotten", b"second")
        eventually(lambda: events.count_documents({"jobName": "second"}) == PARTITIONS)


async def test_a_consumer_whose_fetcher_died_is_replaced(deployment):
    async def store_one_more(total):
        await asyncio.to_thread(deployment.produce, [run_event()])
        await asyncio.to_thread(eventually, lambda: deployment.database.events.count_documents({}) == total)

    worker, stopping = Worker(deployment.settings), asyncio.Event()
    running = asyncio.create_task(worker.run(stopping))
    try:
        await store_one_more(1)
        worker._kafka.reader.consumer._fetcher._fetch_task.cancel()
        await store_one_more(2)
    finally:
        stopping.set()
        await running

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.deployment import SHORT_SESSION_SECONDS, Deployment
from tests.support.events import dataset, dataset_event
from tests.support.subscriber import HANG
from tests.support.subscribing import EVENTS, Watch, webhook
from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK

RENEWAL_SECONDS = 1.5  # a live holder of the fold's lease renews or releases it sooner


def keep_creating_tables(deployment, namespace, done):
    names = []
    while not done.wait(0.25):
        fresh = [f"t{len(names) + number}" for number in range(3)]
        deployment.produce(dataset_event(dataset(name, namespace)) for name in fresh)
        names += fresh
    return names


def kill_the_folding_worker(deployment, workers):
    """The lease does not name its holder: that is the worker whose freezing makes the lease stand still."""

    def held():
        return deployment.database["leases"].find_one({"_id": "fold", "expires": {"$ne": None}})

    candidates, deadline = itertools.cycle(workers), time.monotonic() + 120
    while time.monotonic() < deadline:
        if not (lease := held()) or lease["notes"][:-1]:  # earlier notes are those of a dead holder
            time.sleep(0.003)
            continue
        worker = next(candidates)
        worker.freeze()
        until = time.monotonic() + RENEWAL_SECONDS
        while held() == lease:
            if time.monotonic() > until:
                return worker.kill()
            time.sleep(0.02)
        worker.thaw()
    raise AssertionError("No worker was caught folding.")


def sender_of(request, workers):
    return next(
        worker
        for worker in workers
        for connection in psutil.Process(worker.popen.pid).net_connections("tcp")
        if connection.laddr.port == request.client_port
    )


def test_every_change_arrives_in_order_although_the_lease_holders_are_killed_twice(
    services, tmp_path, subscriber
):
    receiver, done = subscriber(), threading.Event()
    settings = {"webhook_allow": LOOPBACK, "kafka_session_seconds": SHORT_SESSION_SECONDS}
    with Deployment(services, tmp_path, **settings) as deployment, ThreadPoolExecutor() as pool:
        workers = [deployment.start_worker(wait=False) for _ in range(3)]
        deployment.start_api()
        watch = Watch(deployment, webhook(receiver.url))
        feeding = pool.submit(keep_creating_tables, deployment, watch.namespace, done)
        interrupted = []
        try:
            for _ in range(2):
                workers = [
                    each if each.is_running else deployment.start_worker(wait=False) for each in workers
                ]
                for worker in workers:
                    worker.wait_until_ready()
                receiver.wait_for(len(receiver.requests) + 3)
                receiver.answer = HANG
                request = eventually(lambda: receiver.hanging)
                sender = sender_of(request, workers)
                kill_the_folding_worker(deployment, workers)
                sender.kill()
                eventually(lambda request=request: request.was_abandoned)
                interrupted.append(request.offset)
                receiver.answer = 200
        finally:
            done.set()
        names = feeding.result()
        eventually(lambda: len(set(receiver.accepted)) >= len(names), 120)
        watch.wait_until_done()

        assert list(dict.fromkeys(receiver.accepted)) == list(range(1, len(names) + 1))
        assert (receiver.offsets, receiver.overlaps) == (sorted(receiver.offsets), 0)
        assert all(receiver.offsets.count(offset) >= 2 for offset in interrupted)
        events = list({request.offset: request.json for request in receiver.requests}.values())
        assert sorted(event["entityFullyQualifiedName"].split(".")[1] for event in events) == sorted(names)
        assert deployment.get(EVENTS, entityCreated="*", limit=1000)["data"] == events[:1000]

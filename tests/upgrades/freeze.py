"""Freezes a database of the current format: `python -m tests.upgrades.freeze`.

Run it once for each new format. The files of a released format must never change.
"""

import asyncio
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.deployment import Deployment
from tests.support.replaying import ADD_NAMESPACE, id_of, replay, store
from tests.support.services import provide_services
from tests.support.subscriber import Subscriber
from tests.support.subscribing import SUBSCRIPTIONS, Watch, webhook
from tests.upgrades.events import MENDABLE, SAMPLE
from tests.upgrades.frozen import FrozenDatabase
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message
from wakeline_store.mongo.meta import FORMAT_VERSION
from wakeline_tools.sample import tables
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.ports import LOOPBACK

RULES = {"namespaces": [{"from": tables.CARRIER, "to": "sftp://carrier.example"}]}
ERASED = SAMPLE[1]
UNFOLDED = SAMPLE[-9:-3]


def fill(deployment):
    """Returns the subscription's id."""
    deployment.request("PUT", "rules", json=RULES).raise_for_status()
    deployment.cli("rebuild").check_returncode()
    with Subscriber() as subscriber:
        watch = Watch(deployment, webhook(subscriber.url), input={})
        store(deployment, *(message for message in SAMPLE if message not in UNFOLDED))
        replay(deployment, id_of(MENDABLE), patch=ADD_NAMESPACE)
        deployment.request("DELETE", f"events/{id_of(ERASED)}").raise_for_status()
        subscriber.wait_for(1)
        watch.wait_until_done()
        watch.replace("/enabled", False)  # so that no thawed copy ever calls that port
    deployment.worker.stop()
    asyncio.run(ingest_without_folding(deployment.settings))
    return watch.id


async def ingest_without_folding(settings):
    backend = Backend(settings)
    with closing(backend.store) as opened:
        await opened.open()
        await backend.ingestor.process([Message(raw) for raw in UNFOLDED])


def questions(deployment, subscription):
    paths = ["rules", "replays", "namespaces", "relations?limit=1000", "relations?limit=1000&scope=all"]
    for plural in ("events", "assets", "runs"):
        paths += [f"{plural}?limit=1000", *(f"{plural}/{each['id']}" for each in deployment.all(plural))]
    for asset in deployment.all("assets", namespace=tables.WAREHOUSE):
        paths.append(f"graph?asset={asset['id']}&direction=upstream&view=columns&depth=100")
    sent = f"{SUBSCRIPTIONS}/id/{subscription}/listSuccessfullySentChangeEvents"
    return [*paths, f"{SUBSCRIPTIONS}/{subscription}", sent]


def freeze(services, directory):
    frozen = FrozenDatabase(FORMAT_VERSION)
    with Deployment(services, directory, kafka_bootstrap="", webhook_allow=LOOPBACK) as deployment:
        subscription = fill(deployment.start())
        frozen.save(deployment.database)  # before any question, which would fold the outbox
        frozen.save_answers({path: deployment.get(path) for path in questions(deployment, subscription)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        try:
            with provide_services(Path(name, "stack")) as provided:
                freeze(provided, Path(name))
        finally:
            Stack(Path(name, "stack")).down()

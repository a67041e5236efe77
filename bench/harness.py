"""Real servers, and one timed drain of a filled topic."""

import contextlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import requests
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from pymongo import MongoClient

from wakeline_api.tokens import issue_token
from wakeline_schemas.settings import Settings
from wakeline_tools.stack.health import answers_ok
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.plan import Options
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.processes import Daemon
from wakeline_tools.stack.topics import PARTITIONS, ensure_topics

_POLL_SECONDS = 0.05
_LONGEST_DRAIN_SECONDS = 900


@dataclass(frozen=True)
class Servers:
    directory: Path
    mongo_url: str
    kafka_bootstrap: str


@dataclass(frozen=True)
class Drain:
    events: int
    raw_bytes: int
    seconds: float
    worker_cpu_seconds: float
    database_cpu_seconds: float
    peak_memory_bytes: int

    @property
    def rate(self) -> float:
        return self.events / self.seconds


@contextlib.contextmanager
def real_servers(directory: Path) -> Iterator[Servers]:
    stack = Stack(directory)
    try:
        settings = stack.up(Options(api_port=0, services_only=True))
        # The local stack is frugal; a server of its own would take half the memory.
        with MongoClient[dict[str, Any]](settings.required_mongo_url()) as client:
            cache = f"cache_size={psutil.virtual_memory().total // 3}"
            client.admin.command("setParameter", wiredTigerEngineRuntimeConfig=cache)
        yield Servers(directory, settings.required_mongo_url(), settings.kafka_bootstrap)
    finally:
        stack.down()


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _LONGEST_DRAIN_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The benchmark made no progress. See the logs in its directory.")
        time.sleep(_POLL_SECONDS)


class Contender(contextlib.ExitStack):
    """A consumer with a topic of its own. Subclasses start it, and say when it has stored everything."""

    consumer: Daemon
    database_process: Daemon

    def __init__(self, servers: Servers) -> None:
        super().__init__()
        self.servers = servers
        self.name = f"bench-{secrets.token_hex(4)}"
        self.sent = self.sent_bytes = 0
        self._kafka: dict[str, Any] = {"bootstrap.servers": servers.kafka_bootstrap, "log_level": 2}
        self._admin = AdminClient(self._kafka)
        self.create_topic(self.name)

    def create_topic(self, name: str) -> None:
        wait_for(lambda: ensure_topics(self.servers.kafka_bootstrap, [name]))
        self.callback(lambda: self._admin.delete_topics([name])[name].result())

    def start(self, role: str, command: list[str], variables: dict[str, str]) -> Daemon:
        daemon = Daemon(self.servers.directory, f"{self.name}-{role}")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAKELINE_")}
        daemon.start(command, inherited | {"PYTHONPATH": str(Path(__file__).parents[1])} | variables)
        self.callback(daemon.stop, 5)
        return daemon

    def has_stored_all(self) -> bool:
        raise NotImplementedError

    def drain(self, events: Iterable[tuple[str, bytes]]) -> Drain:
        """The topic is filled in one transaction: the clock starts with all there and the consumer up."""
        self.consumer.wait_until(self._has_joined)
        producer = Producer(self._kafka | {"transactional.id": self.name, "transaction.timeout.ms": 900_000})
        producer.init_transactions()
        producer.begin_transaction()
        sent, sent_bytes = self.sent, self.sent_bytes
        for key, event in events:
            producer.produce(self.name, event, key)
            self.sent, self.sent_bytes = self.sent + 1, self.sent_bytes + len(event)
            if self.sent % 2_000 == 0:
                producer.flush()
        producer.flush()
        time.sleep(1)  # lets the broker finish with the producer

        consumer, database = self.consumer.process(), self.database_process.process()
        assert consumer and database
        cpu, peak = (_cpu_seconds(consumer), _cpu_seconds(database)), 0
        producer.commit_transaction()
        started = time.perf_counter()

        def is_done() -> bool:
            nonlocal peak
            peak = max(peak, consumer.memory_info().rss)
            return self.has_stored_all()

        wait_for(is_done)
        seconds = time.perf_counter() - started
        spent = _cpu_seconds(consumer) - cpu[0], _cpu_seconds(database) - cpu[1]
        return Drain(self.sent - sent, self.sent_bytes - sent_bytes, seconds, *spent, peak)

    def _has_joined(self) -> bool:
        with contextlib.suppress(Exception):  # the group may not exist yet
            group = self._admin.describe_consumer_groups([self.name])[self.name].result()
            return any(member.assignment.topic_partitions for member in group.members)
        return False


class OnMongo(Contender):
    def __init__(self, servers: Servers) -> None:
        super().__init__(servers)
        client: MongoClient[dict[str, Any]] = self.enter_context(MongoClient(servers.mongo_url))
        self.callback(client.drop_database, self.name)
        self.database = client[self.name]
        self.database_process = Daemon(servers.directory, "mongod")
        self.variables = {
            "WAKELINE_MONGO_URL": servers.mongo_url,
            "WAKELINE_MONGO_DB": self.name,
            "WAKELINE_KAFKA_BOOTSTRAP": servers.kafka_bootstrap,
            "WAKELINE_KAFKA_TOPICS": self.name,
            "WAKELINE_KAFKA_GROUP": self.name,
        }

    def has_stored_all(self) -> bool:
        return self.database["events"].estimated_document_count() >= self.sent

    def checkpoint(self) -> None:
        self.database.client.admin.command("fsync")

    def disk_bytes(self) -> int:
        """Every collection and index, after a checkpoint. The oplog and journal have a fixed size."""
        self.checkpoint()
        return int(self.database.command("dbStats")["totalSize"])


class Floor(OnMongo):
    def __init__(self, servers: Servers) -> None:
        super().__init__(servers)
        self.consumer = self.start("floor", [sys.executable, "-m", "bench.floor"], self.variables)


class Wakeline(OnMongo):
    def __init__(self, servers: Servers) -> None:
        super().__init__(servers)
        self._changes_topic = f"{self.name}-changes"
        self.create_topic(self._changes_topic)
        self._port, self._secret = free_port(), secrets.token_urlsafe(48)
        self.variables |= {
            "WAKELINE_CHANGES_TOPIC": self._changes_topic,
            "WAKELINE_WORKER_PORT": "0",
            "WAKELINE_PORT": str(self._port),
            "WAKELINE_JWT_SECRET": self._secret,
        }
        self.consumer = self.start("worker", [sys.executable, "-m", "wakeline", "worker"], self.variables)
        self._watcher = Consumer(self._kafka | {"group.id": f"{self.name}-watcher"})
        self.callback(self._watcher.close)
        self.http = self.enter_context(requests.Session())
        self.url = f"http://{LOOPBACK}:{self._port}/api/v1/openlineage"

    def start_api(self) -> None:
        api = self.start("api", [sys.executable, "-m", "wakeline", "api"], self.variables)
        api.wait_until(lambda: answers_ok(self._port, "/readyz"))
        token = issue_token(Settings.model_validate({"jwt_secret": self._secret}), ["read"], 86_400, "bench")
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {token}"

    def has_stored_all(self) -> bool:
        """Stored, folded, checked for problems, logged as changes, and published to the changes topic."""
        if not super().has_stored_all() or self.database["outbox1"].find_one({}, ["_id"]):
            return False
        if self.database["unchecked"].find_one({}, ["_id"]):  # health is worked out after the fold
            return False
        partitions = (TopicPartition(self._changes_topic, number) for number in range(PARTITIONS))
        published = sum(self._watcher.get_watermark_offsets(partition)[1] for partition in partitions)
        return bool(published >= (self.database["meta"].find_one({"_id": "changes"}) or {})["offset"])

    def empty_api_cache(self) -> None:
        """The API takes a fold that lists no changes to have changed everything."""
        self.database["meta"].update_one({"_id": "fence"}, {"$inc": {"folds": 1}})

    def check(self) -> None:
        processed = self.database["events"].count_documents({"status": "processed"})
        runs = self.database["runs1"].estimated_document_count()
        if (processed, runs) != (self.sent, self.sent // 2):
            raise AssertionError(f"{self.sent} events were sent, but {processed} and {runs} runs are stored.")


def _cpu_seconds(process: psutil.Process) -> float:
    total = 0.0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total

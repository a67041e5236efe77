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
from unittest import mock

import orjson
import psutil
import requests
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from pymongo import MongoClient
from pymongo.database import Database

from wakeline_api.tokens import issue_token
from wakeline_schemas.settings import Settings
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.health import answers_ok
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.plan import Options
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.processes import Daemon
from wakeline_tools.stack.topics import PARTITIONS, ensure_topics

_POLL_SECONDS = 0.05
_LONGEST_DRAIN_SECONDS = 1_800


@dataclass(frozen=True)
class Servers:
    directory: Path
    mongo_url: str
    kafka_bootstrap: str


@dataclass(frozen=True)
class Drain:
    events: int
    seconds: float
    own_cpu_seconds: float
    database_cpu_seconds: float
    peak_memory_bytes: int

    @property
    def rate(self) -> float:
        return self.events / self.seconds


@contextlib.contextmanager
def real_servers(directory: Path, mongod: Path | None = None) -> Iterator[Servers]:
    stack = Stack(directory)
    try:
        with mock.patch.object(mongodb, "mongo_program", return_value=mongod or mongodb.mongo_program()):
            settings = stack.up(Options(api_port=0, services_only=True))
        # The local stack is frugal; a server of its own would take half the memory.
        with MongoClient[dict[str, Any]](settings.required_mongo_url()) as client:
            cache = f"cache_size={psutil.virtual_memory().total // 3}"
            client.admin.command("setParameter", wiredTigerEngineRuntimeConfig=cache)
        yield Servers(directory, settings.required_mongo_url(), settings.kafka_bootstrap)
    finally:
        stack.down()


def describe_mongodb(servers: Servers) -> str:
    with MongoClient[dict[str, Any]](servers.mongo_url) as client:
        build = client.admin.command("buildInfo")
    kind = "a debug build, which costs more CPU than a release" if build["debug"] else "a release build"
    return f"MongoDB {build['version']} ({kind})"


def environment(variables: dict[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAKELINE_")}
    return inherited | {"PYTHONPATH": str(Path(__file__).parents[1])} | variables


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
        daemon.start(command, environment(variables))
        self.callback(daemon.stop, 5)
        return daemon

    def has_stored_all(self) -> bool:
        raise NotImplementedError

    def disk_bytes(self) -> int:
        raise NotImplementedError

    def disk_share(self) -> float:
        return self.disk_bytes() / self.sent_bytes

    def drain(self, events: Iterable[tuple[str, bytes]]) -> Drain:
        """The topic is filled in one transaction: the clock starts with all there and the consumer up."""
        self.wait_until_joined()
        producer = Producer(self._kafka | {"transactional.id": self.name, "transaction.timeout.ms": 900_000})
        producer.init_transactions()
        producer.begin_transaction()
        sent = self.sent
        self._produce(producer, events)
        time.sleep(1)  # lets the broker finish with the producer
        return self.timed(self.sent - sent, self.has_stored_all, release=producer.commit_transaction)

    def fill(self, events: Iterable[tuple[str, bytes]]) -> None:
        """Not timed, so the consumer works while the events are being made."""
        self._produce(Producer(self._kafka), events)
        self._wait_while_running(self.has_stored_all)

    def timed(
        self,
        events: int,
        is_done: Callable[[], bool],
        *others: Daemon,
        release: Callable[[], None] = lambda: None,
        send: Callable[[], None] = lambda: None,
    ) -> Drain:
        """The clock starts between `release` and `send`.

        The CPU is that of the consumer and the `others`; the memory is the consumer's.
        """
        daemons = [self.database_process, self.consumer, *others]
        processes = [_process_of(daemon) for daemon in daemons]
        before = [cpu_seconds(process) for process in processes]
        release()
        started = time.perf_counter()
        send()
        self._wait_while_running(is_done)
        seconds = time.perf_counter() - started
        database, *own = (cpu_seconds(each) - cpu for each, cpu in zip(processes, before, strict=True))
        return Drain(events, seconds, sum(own), database, peak_memory(processes[1]))

    def counted(self, events: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        for key, event in events:
            self.sent, self.sent_bytes = self.sent + 1, self.sent_bytes + len(event)
            yield key, event

    def wait_until_joined(self) -> None:
        self.consumer.wait_until(self._has_joined)

    def _produce(self, producer: Producer, events: Iterable[tuple[str, bytes]]) -> None:
        for key, event in self.counted(events):
            producer.produce(self.name, event, key)
            if self.sent % 2_000 == 0:
                producer.flush()
        producer.flush()

    def _wait_while_running(self, is_done: Callable[[], bool]) -> None:
        process = _process_of(self.consumer)

        def check() -> bool:
            if process.status() == psutil.STATUS_ZOMBIE:
                _process_of(self.consumer)  # raises with the end of its log
            return is_done()

        wait_for(check)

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
        self.port, self._secret = free_port(), secrets.token_urlsafe(48)
        self.variables |= {
            "WAKELINE_CHANGES_TOPIC": self._changes_topic,
            "WAKELINE_WORKER_PORT": "0",
            "WAKELINE_PORT": str(self.port),
            "WAKELINE_JWT_SECRET": self._secret,
        }
        self.consumer = self.start("worker", [sys.executable, "-m", "wakeline", "worker"], self.variables)
        self._watcher = Consumer(self._kafka | {"group.id": f"{self.name}-watcher"})
        self.callback(self._watcher.close)
        self.http = self.enter_context(requests.Session())
        self.url = f"http://{LOOPBACK}:{self.port}/api/v1/openlineage"

    def start_api(self) -> Daemon:
        """In place of the one before, if there is one."""
        Daemon(self.servers.directory, f"{self.name}-api").stop()
        api = self.start("api", [sys.executable, "-m", "wakeline", "api"], self.variables)
        api.wait_until(lambda: answers_ok(self.port, "/readyz"))
        token = issue_token(
            Settings.model_validate({"jwt_secret": self._secret}), ["read", "write"], 86_400, "bench"
        )
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {token}"
        return api

    def has_folded_all(self) -> bool:
        """In the order in which an event passes them, or one could slip by between two looks."""
        return (
            super().has_stored_all()
            and not self.database["events"].find_one({"status": "pending"}, ["_id"])
            and not self.database["outbox1"].find_one({}, ["_id"])
        )

    def has_stored_all(self) -> bool:
        """Stored, folded, checked for problems, logged as changes, and published to the changes topic."""
        if not self.has_folded_all():
            return False
        if self.database["unchecked"].find_one({}, ["_id"]):  # health is worked out after the fold
            return False
        partitions = (TopicPartition(self._changes_topic, number) for number in range(PARTITIONS))
        published = sum(self._watcher.get_watermark_offsets(partition)[1] for partition in partitions)
        return bool(published >= (self.database["meta"].find_one({"_id": "changes"}) or {})["offset"])

    def empty_graph_cache(self) -> None:
        """The API takes a fold that lists no changes to have changed everything.

        It keeps its event structures and the run lineages that it built from them, which never change.
        """
        self.database["meta"].update_one({"_id": "fence"}, {"$inc": {"folds": 1}})

    def check(self, runs: int | None = None) -> None:
        """Unless told otherwise, each run has two events."""
        check_stored(self.database, self.sent, self.sent // 2 if runs is None else runs)


def count_runs(events: Iterable[tuple[str, bytes]]) -> int:
    parsed = (orjson.loads(event) for _, event in events)
    return len({(each["job"]["namespace"], each["job"]["name"], each["run"]["runId"]) for each in parsed})


def check_stored(database: Database[dict[str, Any]], events: int, runs: int) -> None:
    processed = database["events"].count_documents({"status": "processed"})
    folded = database["runs1"].estimated_document_count()
    if (processed, folded) != (events, runs):
        raise AssertionError(f"Of {events} events in {runs} runs, {processed} in {folded} are processed.")
    if database["aside1"].find_one({}, ["_id"]):
        raise AssertionError("Some work was set aside instead of folded.")


def _process_of(daemon: Daemon) -> psutil.Process:
    if (process := daemon.process()) is None:
        raise AssertionError(f"{daemon.name} has ended:\n{daemon.log_file.read_text()[-3_000:]}")
    return process


def peak_memory(process: psutil.Process) -> int:
    """Linux keeps a high-water mark. Elsewhere this is only the present size."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return process.memory_info().rss


def cpu_seconds(process: psutil.Process) -> float:
    total = 0.0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total

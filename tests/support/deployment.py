"""One test's own wakeline: real processes, with a database, a topic, a group and a secret to themselves."""

import json
import secrets
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import requests
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from pymongo import MongoClient
from pymongo.database import Database

from tests.support.launching import WAKELINE, Forked, run_in_process
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_schemas.settings import Settings
from wakeline_tools.stack.health import answers_ok
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.variables import process_environment, settings_from

API_PREFIX = "/api/v1/openlineage/"
PARTITIONS = 3
TIMEOUT_SECONDS = 120
# How long a killed worker keeps its partitions. A broker allows no less by default.
SHORT_SESSION_SECONDS = 6
_SHOWN_LOG_CHARS = 8_000
_ADMIN_TOKEN: Any = object()


class Process:
    """A `wakeline worker` or a `wakeline api`."""

    def __init__(
        self, command: str, port: int, variables: Mapping[str, str], log_file: Path, forked: bool
    ) -> None:
        self.port = port
        self.url = f"http://{LOOPBACK}:{port}"
        self.log_file = log_file
        if forked:
            log_file.touch()
            self.popen = Forked([command], log_file.parent, process_environment(variables), log_file)
            return
        with log_file.open("wb") as log:
            self.popen = subprocess.Popen(
                [*WAKELINE, command],
                cwd=log_file.parent,
                env=process_environment(variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    @property
    def is_running(self) -> bool:
        return self.popen.poll() is None

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            assert self.is_running, f"{self.log_file.stem} ended with {self.popen.returncode}:\n{self.log}"
            return answers_ok(self.port, "/readyz")

        eventually(is_ready, TIMEOUT_SECONDS)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def stop(self) -> int:
        self.popen.terminate()
        self.thaw()
        return self.popen.wait(TIMEOUT_SECONDS)

    def freeze(self) -> None:
        self.popen.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.popen.send_signal(signal.SIGCONT)


class Deployment:
    """Keyword settings are lower-case setting names; None unsets one.

    `changes_topic=True` publishes change events to a topic of the deployment's own.
    """

    api: Process
    worker: Process
    # Under pytest, processes are forked. Unset it where the interpreter's own start or end is the point.
    forks = False

    def __init__(
        self, services: Services, directory: Path, create_topic: bool = True, **settings: Any
    ) -> None:
        self._services = services
        self._create_topic = create_topic
        self._name = f"test-{secrets.token_hex(6)}"
        self._processes: list[Process] = []
        self._created_topics: set[str] = set()
        self.directory = Path(directory)
        port = settings.get("port") or free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        own = {
            "mongo_url": services.mongo_url,
            "mongo_db": self._name,
            "kafka_bootstrap": services.kafka_bootstrap,
            "kafka_topics": self._name,
            "changes_topic": "",
            "kafka_group": self._name,
            "jwt_secret": secrets.token_urlsafe(48),
            "port": port,
            "worker_port": 0,
            "url": self.url,
        }
        if settings.get("changes_topic") is True:
            settings["changes_topic"] = f"{self._name}.changes"
        self.env = _with({}, own | settings)
        signer = self.settings
        self.token = issue_token(signer, ["admin"], 24 * 3600, "tests") if signer.jwt_secret else ""
        self.env = _with(self.env, {"token": settings.get("token", self.token)})
        self.topic = self.settings.kafka_topics[0]

    def __enter__(self) -> Self:
        self.directory.mkdir(parents=True, exist_ok=True)
        if self._create_topic and self.settings.kafka_bootstrap:
            self.create_topics(*self.settings.all_topics)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
            # pytest shows this only for a test that failed.
            print(f"----- {process.log_file} -----\n{process.log[-_SHOWN_LOG_CHARS:]}")
        with ExitStack() as cleanup:
            if self._created_topics or self.settings.kafka_bootstrap:
                cleanup.callback(self._delete_topics)
            client = cleanup.enter_context(self.database.client)
            # A transaction that a killed process left open would hold up the drop for a minute.
            if sessions := (self.database.leases.find_one({"_id": "fold"}) or {}).get("notes"):
                client.admin.command("killSessions", sessions)
            client.drop_database(self.database)

    @property
    def settings(self) -> Settings:
        return settings_from(self.env)

    @cached_property
    def database(self) -> Database:
        return MongoClient(self._services.mongo_url)[self.settings.mongo_db]

    def start(self) -> Self:
        self.start_worker(wait=False)
        self.start_api()
        self.worker.wait_until_ready()
        return self

    def start_api(self, wait: bool = True, **overrides: Any) -> Process:
        """Serves `self.url`, unless an API does so already: then it takes a port of its own."""
        usual = self.settings.port
        taken = any(process.port == usual and process.is_running for process in self._processes)
        port = overrides.get("port") or (free_port() if taken or "port" in overrides else usual)
        process = self._spawn("api", port, overrides | {"port": port})
        if port == usual:
            self.api = process
        if wait:
            process.wait_until_ready()
        return process

    def start_worker(self, wait: bool = True, **overrides: Any) -> Process:
        port = overrides.get("worker_port") or free_port()
        process = self._spawn("worker", port, overrides | {"worker_port": port})
        if not (hasattr(self, "worker") and self.worker.is_running):
            self.worker = process
        if wait:
            process.wait_until_ready()
        return process

    def expire_lease(self, name: str) -> None:
        """Spares the wait for the lease of a process that was killed."""
        held = {"_id": name, "expires": {"$ne": None}}
        self.database.leases.update_one(held, {"$set": {"expires": datetime(2000, 1, 1, tzinfo=UTC)}})

    def create_topics(self, *names: str, partitions: int = PARTITIONS) -> None:
        self._created_topics.update(names)
        for creation in self._admin.create_topics([NewTopic(name, partitions, 1) for name in names]).values():
            creation.result(TIMEOUT_SECONDS)
        eventually(lambda: len(self._partitions(names)) == len(names) * partitions)

    def produce(
        self, messages: Iterable[bytes | dict | None], topic: str | None = None, **confluent_config: Any
    ) -> None:
        """An underscore in an option's name stands for a dot, as in `compression_type`."""
        config = {
            "bootstrap.servers": self._services.kafka_bootstrap,
            "message.max.bytes": MAX_RECORD_BYTES + MIB,
        }
        producer = Producer(
            config | {name.replace("_", "."): value for name, value in confluent_config.items()}
        )
        outcomes = []
        for message in messages:
            value = message if message is None or isinstance(message, bytes) else json.dumps(message).encode()
            producer.produce(topic or self.topic, value, on_delivery=lambda error, _: outcomes.append(error))
            if len(producer) > 50_000:
                producer.flush(TIMEOUT_SECONDS)
        assert producer.flush(TIMEOUT_SECONDS) == 0, "Kafka did not take every message in time"
        assert not any(outcomes), f"Kafka refused a message: {next(filter(None, outcomes))}"

    def drain(self, timeout: float = TIMEOUT_SECONDS) -> None:
        """Waits until all that was produced is committed and, where an API runs, no event is pending."""
        settings = self.settings
        if settings.kafka_bootstrap:
            config = {"bootstrap.servers": self._services.kafka_bootstrap, "group.id": settings.kafka_group}
            # It never subscribes, so it reads the group's offsets without joining the group.
            with closing(Consumer(config | {"enable.auto.commit": False})) as observer:
                eventually(lambda: _is_caught_up(observer, self._partitions(settings.kafka_topics)), timeout)
        if hasattr(self, "api") and self.api.is_running:
            eventually(lambda: self.get("events", status="pending", limit=1)["total"] == 0, timeout)

    def request(
        self, method: str, path: str, token: str | None = _ADMIN_TOKEN, **requests_kwargs: Any
    ) -> requests.Response:
        """`token=None` sends no Authorization header."""
        token = self.token if token is _ADMIN_TOKEN else token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        headers |= requests_kwargs.pop("headers", None) or {}
        url = self.url + (path if path.startswith("/") else API_PREFIX + path)
        with requests.Session() as session:
            session.trust_env = False  # No proxy, and no credentials from .netrc.
            return session.request(
                method, url, headers=headers, **{"timeout": TIMEOUT_SECONDS} | requests_kwargs
            )

    def get(self, path: str, **params: Any) -> Any:
        response = self.request("GET", path, params=params)
        assert response.status_code == 200, (
            f"GET {response.url}: {response.status_code} {response.text[:500]}"
        )
        return response.json()

    def all(self, path: str, **params: Any) -> list[Any]:
        items: list[Any] = []
        while True:
            page = self.get(path, **{"limit": 1000} | params | {"offset": len(items)})
            found = next(value for value in page.values() if isinstance(value, list))
            items += found
            if not found or len(items) == page.get("total"):
                return items

    def cli(
        self, *args: object, input: str | None = None, env: Mapping[str, str | None] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command in this process. `env` is laid over the deployment's variables; None unsets one."""
        return run_in_process(*args, cwd=self.directory, env=self._environment(env), input=input or "")

    def cli_process(
        self, *args: object, input: str | None = None, env: Mapping[str, str | None] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """As `cli`, in a new interpreter: for `worker` and `api`, and for commands that run side by side."""
        return subprocess.run(
            [*WAKELINE, *map(str, args)],
            cwd=self.directory,
            env=self._environment(env),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=2 * TIMEOUT_SECONDS,
        )

    def _environment(self, changes: Mapping[str, str | None] | None) -> dict[str, str]:
        environment = process_environment(self.env) | dict(changes or {})
        return {name: value for name, value in environment.items() if value is not None}

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient({"bootstrap.servers": self._services.kafka_bootstrap})

    def _spawn(self, command: str, port: int, overrides: Mapping[str, Any]) -> Process:
        log_file = self.directory / f"{command}-{len(self._processes)}-{self._name}.log"
        self._processes.append(Process(command, port, _with(self.env, overrides), log_file, self.forks))
        return self._processes[-1]

    def _partitions(self, names: Iterable[str]) -> list[TopicPartition]:
        topics = self._admin.list_topics(timeout=TIMEOUT_SECONDS).topics
        return [
            TopicPartition(name, partition.id)
            for name in names
            if name in topics
            for partition in topics[name].partitions.values()
            if partition.leader >= 0
        ]

    def _delete_topics(self) -> None:
        names = list(self._created_topics | set(self.settings.kafka_topics))
        for deletion in self._admin.delete_topics(names).values():
            with suppress(KafkaException):  # It may never have been created.
                deletion.result(TIMEOUT_SECONDS)


def _is_caught_up(observer: Consumer, partitions: list[TopicPartition]) -> bool:
    try:
        for committed in observer.committed(partitions, timeout=10):
            start, end = observer.get_watermark_offsets(committed, timeout=10)
            if max(committed.offset, start) < end:
                return False
    except KafkaException:  # A new group's coordinator, or a new partition's leader, is still loading.
        return False
    return True


def _with(variables: Mapping[str, str], settings: Mapping[str, Any]) -> dict[str, str]:
    merged = dict(variables) | {f"WAKELINE_{name.upper()}": value for name, value in settings.items()}
    return {name: _as_text(value) for name, value in merged.items() if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return json.dumps(value) if isinstance(value, bool | dict) else str(value)

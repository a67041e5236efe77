"""Reading the stack's answers through its API."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from aiokafka import AIOKafkaConsumer, TopicPartition
from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from examples.producers.installs import EXAMPLES
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_tools.stack.ports import LOOPBACK
from wakeline_tools.stack.topics import PARTITIONS

Json = dict[str, Any]

_PATIENCE_SECONDS = 180


class WrongAnswerError(Exception):
    pass


class Answers:
    def __init__(self, settings: Settings, token: str) -> None:
        self._settings = settings
        self._token = token

    def get(self, route: str, **query: object) -> Json:
        path = route if route.startswith("/") else f"/api/v1/openlineage/{route}"
        with closing(HTTPConnection(LOOPBACK, self._settings.port, timeout=_PATIENCE_SECONDS)) as connection:
            headers = {"Authorization": f"Bearer {self._token}"}
            connection.request("GET", f"{path}?{urlencode(query)}", headers=headers)
            reply = connection.getresponse()
            body = reply.read().decode()
        if reply.status != HTTPStatus.OK:
            raise WrongAnswerError(f"GET {path} answered {reply.status}: {body}")
        return json.loads(body)

    def all(self, route: str, **query: object) -> list[Json]:
        """The examples make far fewer records than a page holds."""
        return self.get(route, limit=1000, **query)[route]

    def asset(self, kind: str, ending: str) -> Json:
        found = [asset for asset in self.all("assets", type=kind) if asset["name"].endswith(ending)]
        if len(found) != 1:
            raise WrongAnswerError(f"{len(found)} {kind}s have a name that ends in {ending}")
        return self.get(f"assets/{found[0]['id']}")

    def changes(self) -> Iterator[Json]:
        query = dict.fromkeys(("entityCreated", "entityUpdated", "entityRestored", "entityDeleted"), "*")
        while True:
            page = self.get("/api/v1/events", **query)
            yield from page["data"]
            if not (after := page["paging"].get("after")):
                return
            query["after"] = after

    def check(self, trial: Path) -> tuple[int, Json]:
        """The exit code and the reply of `wakeline check` for a dbt build in the schema `ci`."""
        rules = EXAMPLES / "dbt" / "ci-rules.yml"
        command = [sys.executable, "-m", "wakeline", "check", str(trial), "--rules", str(rules), "--json"]
        variables = {"WAKELINE_URL": self._settings.url, "WAKELINE_TOKEN": self._token, "no_proxy": LOOPBACK}
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if not done.stdout:
            raise WrongAnswerError(f"wakeline check exited with {done.returncode}: {done.stderr}")
        return done.returncode, json.loads(done.stdout)

    def wait_for_worker(self) -> None:
        """Returns once every event that was sent is in the answers."""
        patiently = Retrying(
            retry=retry_if_not_result(bool),
            stop=stop_after_delay(_PATIENCE_SECONDS),
            wait=wait_fixed(0.5),
            retry_error_callback=lambda _: False,
        )
        if not patiently(self._is_caught_up):
            raise WakelineError(f"The worker has not caught up after {_PATIENCE_SECONDS} s.")

    def _is_caught_up(self) -> bool:
        if self._settings.kafka_bootstrap and not asyncio.run(self._is_topic_read()):
            return False
        return not self.all("events", status="pending") and not self.get("stats")["outboxEntries"]

    async def _is_topic_read(self) -> bool:
        settings = self._settings
        partitions = [TopicPartition(settings.kafka_topics[0], number) for number in range(PARTITIONS)]
        # It never subscribes, so it reads the group's offsets without joining the group.
        async with AIOKafkaConsumer(
            bootstrap_servers=settings.kafka_bootstrap,
            group_id=settings.kafka_group,
            enable_auto_commit=False,
        ) as observer:
            ends = await observer.end_offsets(partitions)
            return all([(await observer.committed(each) or 0) >= end for each, end in ends.items()])

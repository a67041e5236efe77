"""One job's largest loads, while another job keeps sending."""

import argparse
import contextlib
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil
import requests
from confluent_kafka import Producer
from pymongo import MongoClient

from bench.harness import Servers, Wakeline, peak_memory, wait_for
from bench.report import row, table
from tests.support.events import DATASET_NAMESPACE, at, encode, run_event
from tests.support.traffic import LOADS, TABLES, Load, job_id, table_id, wide_relation_id
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_tools.stack.processes import Daemon

_SIZES = {"long_stream": 20_000, "big_event": 19_998, "wide_column": 249_000}
_MOST_MEMORY = 1024 * MIB
_CACHE_OF_THE_STACK = 1024 * MIB
_REPLY_SECONDS = 300
_POLL_SECONDS = 0.05
_COUNT_SECONDS = 0.5  # counting is work for the API, so it must not be most of what is measured
_ONCE_IN_A_MAPPING = b'"transformations"'


class Trial(contextlib.ExitStack):
    """A worker and an API under a cap on memory, and a job that sends them one event a second."""

    def __init__(self, servers: Servers, wakeline: Wakeline) -> None:
        super().__init__()
        self._wakeline = wakeline
        self._producer = Producer(
            {"bootstrap.servers": servers.kafka_bootstrap, "message.max.bytes": MAX_RECORD_BYTES}
        )
        api = Daemon(servers.directory, f"{wakeline.name}-api")
        self._processes = {"worker": wakeline.consumer.process(), "API": api.process()}
        self.peaks = dict.fromkeys(self._processes, 0)
        self.waits: list[float] = []
        self.folded_after: list[float] = []
        self._unfolded: deque[tuple[str, float]] = deque()
        self._unseen: deque[tuple[str, float]] = deque()
        self._quiet, self._ended = threading.Event(), threading.Event()
        self.callback(self._producer.flush, _REPLY_SECONDS)
        threads = self.enter_context(ThreadPoolExecutor(4))
        self.callback(self._ended.set)
        self.callback(self._quiet.set)
        self._loops = [
            threads.submit(loop)
            for loop in (self._cap_memory, self._tick, self._watch_ticks, self._watch_folds)
        ]

    def run(self, load: Load) -> float:
        """The seconds until the load is wholly in the graph."""
        events = [encode(event) for event in load.events]
        self._wait_for(lambda: self.waits)  # the worker has its partitions
        self.waits.clear()
        self.folded_after.clear()
        started = time.perf_counter()
        for event in events:
            self._producer.produce(self._wakeline.name, event, load.job, on_delivery=_refuse_loss)
        self._producer.flush()
        self._wait_for(lambda: self._is_whole(load))
        seconds = time.perf_counter() - started
        self._check_walk(load)
        self._wait_for(lambda: self.waits)
        self._quiet.set()
        self._wait_for(lambda: not (self._unseen or self._unfolded))
        self._note_memory()
        return seconds

    def _check_loops(self) -> None:
        for loop in self._loops:
            if loop.done():
                loop.result()

    def _wait_for(self, condition: Callable[[], object]) -> None:
        wait_for(lambda: self._check_loops() or condition())

    def _get(self, path: str, **parameters: object) -> requests.Response:
        """Not through the harness's session, which is for one thread."""
        with requests.Session() as http:
            http.trust_env, http.headers = False, self._wakeline.http.headers
            return http.get(f"{self._wakeline.url}/{path}", params=parameters, timeout=_REPLY_SECONDS)

    def _total(self, path: str, **parameters: object) -> int | None:
        reply = self._get(path, limit=1, **parameters)
        return reply.json()["total"] if reply.ok else None

    def _mappings(self, path: str, **parameters: object) -> int | None:
        """Counted as they pass, since the reply can have hundreds of megabytes."""
        url, count, tail = f"{self._wakeline.url}/{path}", 0, b""
        with self._wakeline.http.get(url, params=parameters, stream=True, timeout=_REPLY_SECONDS) as reply:
            for chunk in reply.iter_content(MIB):
                text = tail + chunk
                count, tail = count + text.count(_ONCE_IN_A_MAPPING), text[1 - len(_ONCE_IN_A_MAPPING) :]
        return count if reply.ok else None

    def _is_whole(self, load: Load) -> bool:
        is_whole = (
            self._total("assets", namespace=TABLES) == load.tables
            and self._total("relations", asset=job_id(load.job)) == load.tables
            and (not load.mappings or self._mappings(f"relations/{wide_relation_id()}") == load.mappings)
        )
        if not is_whole:
            time.sleep(_COUNT_SECONDS)
        return is_whole

    def _check_walk(self, load: Load) -> None:
        if load.mappings:
            found = self._mappings("graph", asset=table_id("wide_out"), view="columns", direction="upstream")
            if found != load.mappings:
                raise AssertionError(f"The graph shows {found} of {load.mappings} column mappings.")

    def _tick(self) -> None:
        for second in itertools.count():
            name = f"tick{second}"
            self._unseen.append((name, time.perf_counter()))
            self._unfolded.append((name, time.perf_counter()))
            event = run_event("ticker", time=at(second), inputs=["clock"], outputs=[name])
            self._producer.produce(self._wakeline.name, encode(event), "ticker")
            if self._quiet.wait(1):
                return

    def _watch_ticks(self) -> None:
        while not self._ended.wait(_POLL_SECONDS):
            while self._unseen and self._is_written(self._unseen[0][0]):
                self.waits.append(time.perf_counter() - self._unseen[0][1])
                self._unseen.popleft()

    def _watch_folds(self) -> None:
        """In the database itself, since a reply also waits for the large load once that is processed."""
        assets = self._wakeline.database["assets1"]
        while not self._ended.wait(_POLL_SECONDS):
            while self._unfolded and assets.find_one(
                {"name": self._unfolded[0][0], "lastWriter": {"$ne": None}}
            ):
                self.folded_after.append(time.perf_counter() - self._unfolded.popleft()[1])

    def _is_written(self, name: str) -> bool:
        return self._total("relations", asset=table_id(name, DATASET_NAMESPACE), scope="all") == 1

    def _cap_memory(self) -> None:
        while not self._ended.wait(_POLL_SECONDS):
            self._note_memory()

    def _note_memory(self) -> None:
        for role, process in self._processes.items():
            self.peaks[role] = max(self.peaks[role], peak_memory(process))
            if self.peaks[role] > _MOST_MEMORY:
                process.kill()
                raise AssertionError(f"The {role} passed {_MOST_MEMORY // MIB:,} MiB, and was killed.")


def _refuse_loss(error: object, _message: object) -> None:
    if error:
        raise AssertionError(f"Kafka refused an event: {error}")


@contextlib.contextmanager
def _cache_of_the_stack(servers: Servers) -> Iterator[None]:
    """The other parts give MongoDB more, and its cache decides how large a transaction may be."""
    with MongoClient[dict[str, Any]](servers.mongo_url) as client:

        def resize(size: int) -> None:
            client.admin.command("setParameter", wiredTigerEngineRuntimeConfig=f"cache_size={size}")

        before = int(client.admin.command("serverStatus")["wiredTiger"]["cache"]["maximum bytes configured"])
        resize(_CACHE_OF_THE_STACK)
        try:
            yield
        finally:
            resize(before)


def measure(servers: Servers, options: argparse.Namespace) -> None:
    headings = (
        "Seconds until whole",
        "Other job in the graph, s",
        "In a reply, s",
        "Worker peak MiB",
        "API peak MiB",
    )
    table("One job's large load, beside another job", "", *headings)
    failures = []
    with _cache_of_the_stack(servers):
        for name, full_size in _SIZES.items():
            size = max(1, round(full_size * options.stall_scale))
            with Wakeline(servers) as wakeline:
                wakeline.start_api()
                trial = Trial(servers, wakeline)
                try:
                    with trial:
                        figures = [
                            f"{trial.run(LOADS[name](size)):.1f}",
                            *(f"{max(each):.1f}" for each in (trial.folded_after, trial.waits)),
                        ]
                except (AssertionError, OSError, psutil.Error) as error:
                    # A process that was killed at the cap shows first as a broken request.
                    over = [role for role, peak in trial.peaks.items() if peak > _MOST_MEMORY]
                    cause = f"The {over[0]} passed {_MOST_MEMORY // MIB:,} MiB." if over else error
                    failures.append(f"{name} {size}: {cause}")
                    figures = ["failed"] * 3
                row(f"{name} {size:,}", *figures, *(f"{peak / MIB:,.0f}" for peak in trial.peaks.values()))
    if failures:
        raise AssertionError("\n".join(failures))

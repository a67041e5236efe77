"""Times of reads, as a client on the same machine sees them."""

import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import requests
from confluent_kafka import Producer

from bench.harness import Wakeline
from bench.peer import Peer
from bench.workload import Workload
from wakeline_lineage.parse.parser import event_id_of

GRAPH_DEPTHS = (3, 10)

_SAMPLES = 40
_GRAPH_STARTS = 5
_GRAPH_TURNS = 8
_GRAPH_SAMPLES = 5
_MOST_COUNTED = 10_000


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class GraphTiming:
    median_ms: float
    datasets: list[int]


class Walker(NamedTuple):
    http: requests.Session
    url: str
    queries: list[dict[str, Any]]
    before_each: Callable[[], None] = lambda: None

    def walk_from_each(self, depth: int) -> Iterator[tuple[float, requests.Response]]:
        for query in self.queries:
            self.before_each()
            yield timed(self.http, self.url, query | {"depth": depth})


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def timed(http: requests.Session, url: str, parameters: dict[str, Any]) -> tuple[float, requests.Response]:
    started = time.perf_counter()
    reply = http.get(url, params=parameters)
    elapsed = time.perf_counter() - started
    reply.raise_for_status()
    return elapsed * 1_000, reply


def time_event_reads(wakeline: Wakeline) -> dict[str, Timing]:
    """Each sample filters by the values of another stored event."""
    url = f"{wakeline.url}/events"
    keys = [
        row["_id"].hex() for row in wakeline.database["events"].aggregate([{"$sample": {"size": _SAMPLES}}])
    ]
    times: dict[str, list[float]] = {}
    counts: dict[str, bool] = {}
    for key in keys:
        elapsed, reply = timed(
            wakeline.http, f"{url}/evt-{key[:8]}-{key[8:12]}-{key[12:16]}-{key[16:20]}-{key[20:]}", {}
        )
        times.setdefault("get by id", []).append(elapsed)
        for name, parameters in _filters(reply.json()).items():
            case = f"{name}{parameters}"
            if case not in counts:
                total = wakeline.http.get(
                    url, params=parameters | {"limit": 1, "offset": _MOST_COUNTED, "count": "false"}
                )
                counts[case] = not total.json()["events"]
            parameters["count"] = "true" if counts[case] else "false"
            times.setdefault(name, []).append(timed(wakeline.http, url, parameters)[0])
    for name, parameters in (("no filter, with total", {}), ("status, with total", {"status": "processed"})):
        times[name] = [timed(wakeline.http, url, parameters)[0] for _ in range(_SAMPLES // 2)]
    return {name: Timing(statistics.median(each), percentile(each, 0.95)) for name, each in times.items()}


def _filters(event: dict[str, Any]) -> dict[str, dict[str, Any]]:
    moment = datetime.fromisoformat(event["eventTime"])
    return {
        "no filter": {},
        **{
            name: {name: event[name]}
            for name in ("runId", "jobName", "jobNamespace", "eventType", "producer", "status")
        },
        "errorCode": {"errorCode": "NOT_JSON"},
        "asset": {"asset": event["assetsCreated"][0]},
        "from and to": {"from": event["eventTime"], "to": (moment + timedelta(minutes=5)).isoformat()},
    }


def _graph_starts(workload: Workload) -> list[str]:
    return [table.name for table in random.Random(1).sample(workload.layers[-1], _GRAPH_STARTS)]


def walkers(wakeline: Wakeline, workload: Workload) -> dict[str, Walker]:
    found = (
        wakeline.http.get(f"{wakeline.url}/assets", params={"name": name}) for name in _graph_starts(workload)
    )
    starts = [reply.json()["assets"][0]["id"] for reply in found]
    queries = [
        {"asset": start, "direction": "upstream", "view": "datasets", "maxNodes": 20_000} for start in starts
    ]
    walker = Walker(wakeline.http, f"{wakeline.url}/graph", queries)
    return {
        f"wakeline, {wakeline.sent:,} events, remembered": walker,
        f"wakeline, {wakeline.sent:,} events, all forgotten": walker._replace(
            before_each=wakeline.empty_api_cache
        ),
    }


def peer_walkers(peer: Peer, workload: Workload) -> dict[str, Walker]:
    common = {
        "direction": "UPSTREAM",
        "granularity": "DATASET",
        "since": (workload.start - timedelta(1)).isoformat(),
    }
    starts = [peer.sql(f"SELECT id FROM dataset WHERE name = '{name}'") for name in _graph_starts(workload)]
    return {
        f"the peer, {'with' if columns else 'without'} column lineage": Walker(
            peer.http,
            f"{peer.url}/datasets/lineage",
            [common | {"start_node_id": start, "include_column_lineage": columns} for start in starts],
        )
        for columns in (True, False)
    }


def time_walks(contenders: dict[str, Walker]) -> dict[str, dict[int, GraphTiming]]:
    """They take turns, so that a drift of the machine hits all."""
    timings: dict[str, dict[int, GraphTiming]] = {name: {} for name in contenders}
    for depth in GRAPH_DEPTHS:
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(_GRAPH_TURNS):
            for name, walker in contenders.items():
                # An untimed round warms its caches and counts the datasets.
                nodes = [reply.json()["nodes"] for _, reply in walker.walk_from_each(depth)]
                sizes = [len(each["datasets"] if isinstance(each, dict) else each) for each in nodes]
                times[name] += [ms for _ in range(_GRAPH_SAMPLES) for ms, _ in walker.walk_from_each(depth)]
                timings[name][depth] = GraphTiming(statistics.median(times[name]), sizes)
    return timings


def time_to_visible(wakeline: Wakeline, events: list[tuple[str, bytes]], per_second: int) -> list[float]:
    """Milliseconds from the moment each event is due to be produced until the API shows it processed."""
    producer = Producer({"bootstrap.servers": wakeline.servers.kafka_bootstrap})
    producer.list_topics(wakeline.name)
    ids = [event_id_of(event) for _, event in events]
    started = time.perf_counter() + 0.5

    def produce() -> None:
        for number, (key, event) in enumerate(events):
            time.sleep(max(0, started + number / per_second - time.perf_counter()))
            producer.produce(wakeline.name, event, key)
            producer.poll(0)
        producer.flush()

    sender = threading.Thread(target=produce)
    sender.start()
    waiting, due, delays = {}, 0, []
    while len(delays) < len(events):
        time.sleep(0.02)
        while due < len(events) and started + due / per_second <= time.perf_counter():
            waiting[ids[due]], due = started + due / per_second, due + 1
        reply = wakeline.http.post(f"{wakeline.url}/events/statuses", json={"ids": list(waiting)[:1_000]})
        seen = time.perf_counter()
        delays += [(seen - waiting.pop(event)) * 1_000 for event in reply.json()["statuses"]]
    sender.join()
    wakeline.sent += len(events)
    return delays

"""Times of walks upstream through the graph, as a client on the same machine sees them."""

import random
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

import orjson
import requests

from bench.harness import Wakeline
from bench.peer import Peer
from bench.queries import timed
from bench.report import row, table
from bench.workload import Workload

DEPTHS = (3, 10)

_STARTS = 5
_SAMPLES = 5
_WARM_UP_RUNS = 5


@dataclass
class Timing:
    rounds_ms: list[float] = field(default_factory=list)  # the median of each round
    datasets: list[int] = field(default_factory=list)


class Walker(NamedTuple):
    http: requests.Session
    url: str
    queries: list[dict[str, Any]]
    before_each: Callable[[], None] = lambda: None
    is_first: bool = False  # so it has no untimed walk, and only one timed walk from each start in a round

    def walk_from_each(self, depth: int) -> Iterator[tuple[float, requests.Response]]:
        for query in self.queries:
            self.before_each()
            yield timed(self.http, self.url, query | {"depth": depth})


def _starts(workload: Workload) -> list[str]:
    return [table.name for table in random.Random(1).sample(workload.layers[-1], _STARTS)]


def _walker(wakeline: Wakeline, names: list[str]) -> Walker:
    found = (timed(wakeline.http, f"{wakeline.url}/assets", {"name": name})[1] for name in names)
    common = {"direction": "upstream", "view": "datasets", "maxNodes": 20_000}
    queries = [common | {"asset": reply.json()["assets"][0]["id"]} for reply in found]
    return Walker(wakeline.http, f"{wakeline.url}/graph", queries)


def repeated(wakeline: Wakeline, workload: Workload) -> Walker:
    """The API has made the same walk before, and nothing has changed since."""
    return _walker(wakeline, _starts(workload))


def after_a_change(wakeline: Wakeline, workload: Workload) -> Walker:
    """The API has dropped its cache of the graph, but still has the event structures, decoded."""
    return repeated(wakeline, workload)._replace(before_each=wakeline.empty_graph_cache)


def first(wakeline: Wakeline, workload: Workload) -> Walker:
    """Each walk is made by a new API process, since nothing else empties its cache of event structures.

    Cold: all that the API caches of the walked assets, relations, run lineages, structures and runs.
    Warm: MongoDB's cache, as is PostgreSQL's for the peer; and the API's code, connections and check of the
    token, by walks through a few jobs that are added for this and share no asset with the workload.
    """
    apart = list(Workload(cold=True).events(wakeline.sent, 2 * _WARM_UP_RUNS))
    wakeline.fill(apart)
    names = {orjson.loads(event)["outputs"][0]["name"] for _, event in apart}
    warm_up = _walker(wakeline, sorted(names))

    def renew_api() -> None:
        wakeline.start_api()
        list(warm_up.walk_from_each(max(DEPTHS)))

    return repeated(wakeline, workload)._replace(before_each=renew_api, is_first=True)


def of_peer(peer: Peer, workload: Workload, *, columns: bool) -> Walker:
    """One process, with its compiled and prepared statements, makes all its walks."""
    common = {
        "direction": "UPSTREAM",
        "granularity": "DATASET",
        "since": (workload.start - timedelta(1)).isoformat(),
        "include_column_lineage": columns,
    }
    starts = [peer.sql(f"SELECT id FROM dataset WHERE name = '{name}'") for name in _starts(workload)]
    return Walker(peer.http, f"{peer.url}/datasets/lineage", [common | {"start_node_id": s} for s in starts])


def time_walks(walkers: dict[str, Walker], rounds: int) -> dict[str, dict[int, Timing]]:
    """They take turns, so that a drift of the machine hits all."""
    timings = {name: {depth: Timing() for depth in DEPTHS} for name in walkers}
    for _ in range(rounds):
        for depth in DEPTHS:
            for name, walker in walkers.items():
                walks = list(walker.walk_from_each(depth))
                nodes = [reply.json()["nodes"] for _, reply in walks]
                if not walker.is_first:
                    walks = [walk for _ in range(_SAMPLES) for walk in walker.walk_from_each(depth)]
                timing = timings[name][depth]
                timing.datasets = [
                    len(each["datasets"] if isinstance(each, dict) else each) for each in nodes
                ]
                timing.rounds_ms.append(statistics.median(ms for ms, _ in walks))
    for depth in DEPTHS:
        found = {name: each[depth].datasets for name, each in timings.items()}
        if len(set(map(tuple, found.values()))) > 1:
            raise AssertionError(f"The walks of depth {depth} find different numbers of datasets: {found}")
    return timings


def report(title: str, timings: dict[str, dict[int, Timing]]) -> None:
    table(title, "", *(f"Depth {depth}: median ms (each round), datasets of each walk" for depth in DEPTHS))
    for name, by_depth in timings.items():
        row(name, *map(_cell, by_depth.values()))


def _cell(timing: Timing) -> str:
    rounds = ", ".join(f"{ms:.1f}" for ms in timing.rounds_ms)
    return f"{statistics.median(timing.rounds_ms):.1f} ({rounds}), {timing.datasets}"

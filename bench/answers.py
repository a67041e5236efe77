"""Times of the routes that answer a question. Every reply is compared with what the events planted."""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bench.estate import (
    FEWEST_EVENTS,
    LAYERS,
    Estate,
    Json,
    Table,
    archived_columns,
    archived_name,
    upstream_of,
)
from bench.harness import Servers, Wakeline, wait_for
from bench.queries import percentile, timed
from bench.report import row, table
from bench.workload import WORDS

_SAMPLES = 40
_PAGE = 200
_STATES = {None: "ok", "late": "late", "failedRun": "failed", "failedTest": "failed"}


@dataclass(frozen=True)
class Question:
    """`read` takes from the reply what must equal `expected`. `size` says how much the reply covers."""

    path: str
    parameters: Json
    read: Callable[[Json], object]
    expected: object
    size: Callable[[Json], int]


@dataclass
class Timings:
    changed_ms: list[float] = field(default_factory=list)
    repeated_ms: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)


class Questions:
    def __init__(self, wakeline: Wakeline, estate: Estate) -> None:
        self._wakeline, self._estate = wakeline, estate
        self._path = cache(self._find_path)

    def by_name(self) -> Iterator[tuple[str, list[Question]]]:
        estate, chance = self._estate, random.Random(1)

        def some(population: Any) -> list[Any]:
            shuffled = chance.sample(population, min(len(population), _SAMPLES))
            return (shuffled * _SAMPLES)[:_SAMPLES]

        ends = some([table for table in estate.tables if table.layer == LAYERS])
        sources = some([table for table in estate.tables if table.layer == 0])
        archived, words = some(range(estate.archived)), some(WORDS)
        names = [archived_name(number) for number in archived]
        yield "health of a dataset (row counts)", [self._health(each) for each in some(estate.built)]
        yield "health of a job (runs)", [self._job_health(each) for each in some(estate.built)]
        yield "search, a table's name (matches)", [_search_one(name.split(".")[-1], name) for name in names]
        yield "search, a rare word (matches)", [_search_one(name.split("_")[-1], name) for name in names]
        yield "search, a common word (matches)", [_search_many(word, "name") for word in words]
        yield (
            "search, a rare column (matches)",
            [_search_one(archived_columns(number)[-1], archived_name(number)) for number in archived],
        )
        yield "search, a common column (matches)", [_search_many(f"{word}_id", "column") for word in words]
        yield "search, no match", [_search_none(f"absent{word}") for word in words]
        yield "causes (nodes)", [self._causes(each) for each in ends]
        yield "impact (nodes)", [self._impact(each, {}) for each in sources]
        yield "impact of a column (nodes)", [self._impact(each, {"column": "amount"}) for each in sources]
        yield "problems, all (problems)", [self._problems(None)] * _SAMPLES
        yield "problems of an owner (problems)", [self._problems(team) for team in some(estate.teams)]

    def _get(self, path: str, **parameters: object) -> Any:
        return timed(self._wakeline.http, f"{self._wakeline.url}/{path}", parameters)[1].json()

    def _find_path(self, name: str) -> str:
        (asset,) = self._get("assets", name=name)["assets"]
        return f"assets/{asset['id']}"

    def _health(self, table: Table) -> Question:
        return Question(
            f"{self._path(table.name)}/health",
            {},
            lambda reply: (reply["state"], reply["freshness"]["state"], bool(reply["rows"])),
            (_STATES[table.fault], "late" if table.fault == "late" else "fresh", True),
            lambda reply: len(reply["rows"]),
        )

    def _job_health(self, table: Table) -> Question:
        return Question(
            f"{self._path(table.job)}/health",
            {},
            lambda reply: (reply["latestRun"]["state"], reply["duration"]["trend"]),
            ("FAIL" if table.fault == "failedRun" else "COMPLETE", "steady"),
            lambda reply: reply["runs"],
        )

    def _causes(self, table: Table) -> Question:
        path = self._path(table.name)
        walk = self._get("graph", asset=path.split("/")[1], direction="upstream", depth=100)
        planted = {(each.name, each.fault) for each in upstream_of(table) if each.fault}
        return Question(
            f"{path}/causes",
            {},
            lambda reply: _faults(reply["causes"]),
            planted,
            lambda _: len(walk["nodes"]),
        )

    def _impact(self, source: Table, parameters: Json) -> Question:
        def datasets(reply: Json) -> set[str]:
            return {each["asset"]["name"] for each in reply["affected"] if each["asset"]["type"] == "dataset"}

        built = (each for each in self._estate.built if each.team == source.team)
        fed = {each.name for each in built if source in upstream_of(each)}
        path = f"{self._path(source.name)}/impact"
        return Question(path, parameters, datasets, fed, lambda reply: len(reply["affected"]))

    def _problems(self, team: str | None) -> Question:
        return Question(
            "problems",
            {"limit": _PAGE} | ({"owner": team} if team else {}),
            lambda reply: _faults(reply["problems"]),
            {
                (each.name, each.fault)
                for each in self._estate.built
                if each.fault and team in (None, each.team)
            },
            lambda reply: len(reply["problems"]),
        )


def _faults(items: list[Json]) -> set[tuple[str, str]]:
    return {(item["asset"]["name"], item["kind"]) for item in items}


def _search(text: str, read: Callable[[list[Json]], object], expected: object) -> Question:
    return Question(
        "search", {"q": text}, lambda reply: read(reply["results"]), expected, lambda r: r["total"]
    )


def _search_one(text: str, name: str) -> Question:
    return _search(text, lambda results: [each["asset"]["name"] for each in results[:1]], [name])


def _search_many(text: str, matched: str) -> Question:
    return _search(
        text, lambda results: {(each["matched"], text in each["text"]) for each in results}, {(matched, True)}
    )


def _search_none(text: str) -> Question:
    return _search(text, len, 0)


def _time(wakeline: Wakeline, questions: list[Question]) -> Timings:
    timings = Timings()
    for question in questions:
        wakeline.empty_graph_cache()
        for times in (timings.changed_ms, timings.repeated_ms):
            elapsed, response = timed(wakeline.http, f"{wakeline.url}/{question.path}", question.parameters)
            reply = response.json()
            if (found := question.read(reply)) != question.expected:
                raise AssertionError(f"{response.url} gives {found}, not {question.expected}.")
            times.append(elapsed)
        timings.sizes.append(question.size(reply))
    return timings


def _has_checked_health(wakeline: Wakeline) -> bool:
    caveats = timed(wakeline.http, f"{wakeline.url}/problems", {"limit": 1})[1].json()["caveats"]
    return all(caveat["kind"] != "unchecked" for caveat in caveats)


def _fill(wakeline: Wakeline, estate: Estate, stored: int) -> None:
    started = time.perf_counter()
    wakeline.fill(estate.events(wakeline.sent, stored - wakeline.sent))
    wakeline.check()
    drained = time.perf_counter()
    wait_for(lambda: _has_checked_health(wakeline))
    checked = time.perf_counter()
    wakeline.checkpoint()  # or the reads would share the machine with the writing of the fill
    assets = timed(wakeline.http, f"{wakeline.url}/assets", {"limit": 1})[1].json()["total"]
    if assets != estate.assets:
        raise AssertionError(f"{estate.assets} assets were sent, but {assets} are stored.")
    print(
        f"\nFilled to {stored:,} events of {wakeline.sent_bytes / stored:,.0f} bytes "
        f"and {assets:,} assets in {time.perf_counter() - started:.0f} s, "
        f"of which {checked - drained:.0f} s waited for the worker's checks of health."
    )


def _cell(times: list[float], earlier: list[float] | None) -> str:
    median, p95 = statistics.median(times), percentile(times, 0.95)
    if earlier is None:
        return f"{median:.1f}, {p95:.1f}"
    ratios = median / statistics.median(earlier), p95 / percentile(earlier, 0.95)
    return f"{median:.1f}, {p95:.1f} ({ratios[0]:.2f}, {ratios[1]:.2f})"


def measure(servers: Servers, options: argparse.Namespace) -> None:
    """One worker, API and database: at a tenth of the runs, and then with all of them."""
    tenth = max(options.stored, FEWEST_EVENTS) // 20 * 2
    estate = Estate(10 * tenth)
    earlier: dict[str, Timings] = {}
    with Wakeline(servers) as wakeline:
        wakeline.start_api()
        questions = Questions(wakeline, estate)
        for stored in (tenth, 10 * tenth):
            _fill(wakeline, estate, stored)
            ratios = " (and their ratios to those at a tenth)" if earlier else ""
            table(
                f"Answers at {stored:,} events: median and p95 ms{ratios}",
                "",
                "Size",
                "After a change",
                "Repeated",
            )
            for name, asked in questions.by_name():
                timings, before = _time(wakeline, asked), earlier.get(name)
                row(
                    name,
                    f"{min(timings.sizes):,} to {max(timings.sizes):,}",
                    _cell(timings.changed_ms, before.changed_ms if before else None),
                    _cell(timings.repeated_ms, before.repeated_ms if before else None),
                )
                earlier[name] = timings

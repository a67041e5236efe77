"""The events behind the `answers` part: pipelines with known faults, and an archive of many tables.

Runs are numbered from the newest back, so more runs make a longer history and change no answer.
"""

import json
import random
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bench.workload import WAREHOUSE, WORDS

LAYERS, WIDTH = 10, 12
COLUMNS = ("id", "amount", "loaded_at")
FEWEST_EVENTS = 50_000  # a tenth of them still gives each table enough writes to be late or fresh

_EVENTS_PER_TEAM = 125_000
_EVENTS_PER_ASSET = 10
_READ_OFFSETS = (0, 1, 4)  # in the layer before; with these a walk from end to end has about 200 nodes
_TABLES_PER_IMPORT = 100
_PERIOD_SECONDS = 6 * 3_600
_PERIODS_MISSED = 8
_FAULTS = {2: "failedRun", 7: "late", 11: "failedTest"}  # of every 15 tables
_PRODUCER = "https://producers.example/bench"

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    team: str
    layer: int
    inputs: tuple["Table", ...] = ()
    fault: str | None = None

    @property
    def job(self) -> str:
        return f"build.{self.name}"


class Estate:
    def __init__(self, events: int) -> None:
        self._now = int(time.time())
        self.teams = [f"team_{number}" for number in range(max(1, events // _EVENTS_PER_TEAM))]
        self.tables = [table for team in self.teams for table in _pipeline(team)]
        self.built = [table for table in self.tables if table.inputs]
        assets_left = events // _EVENTS_PER_ASSET - len(self.tables) - len(self.built)
        self.imports = -(-assets_left // (_TABLES_PER_IMPORT + 1))
        self.archived = self.imports * _TABLES_PER_IMPORT
        self.assets = len(self.tables) + len(self.built) + self.imports + self.archived
        self._templates = [
            (_template(table, ended=False), _template(table, ended=True)) for table in self.built
        ]

    def events(self, first: int, count: int) -> Iterator[tuple[str, bytes]]:
        """Events by number, two a run, each with its Kafka key. The oldest are sent first."""
        for number in reversed(range(first // 2, (first + count) // 2)):
            yield from self._import(number) if number < self.imports else self._run(number - self.imports)

    def _run(self, number: int) -> Iterator[tuple[str, bytes]]:
        age, index = divmod(number, len(self.built))
        table = self.built[index]
        periods = age + _PERIODS_MISSED * (table.fault == "late")
        started = self._now - 3_600 - periods * _PERIOD_SECONDS + table.layer * 240
        # Besides the planted faults, one in 53 of the older runs fails, too long ago to make a table late.
        fails = table.fault == "failedRun" if age == 0 else age > 1 and number % 53 == 0
        values = {
            "run": _run_id(started, number),
            "started": _iso(started),
            "ended": _iso(started + 120 + number % 11),
            "type": "FAIL" if fails else "COMPLETE",
            "error": _ERROR if fails else "",
            "rows": 50_000 + number % 997,
            "passes": "false" if age == 0 and table.inputs[0].fault == "failedTest" else "true",
        }
        for template in self._templates[index]:
            yield table.job, (template % values).encode()

    def _import(self, number: int) -> Iterator[tuple[str, bytes]]:
        job, started = f"import.batch_{number}", self._now - 7_200
        first = number * _TABLES_PER_IMPORT
        tables = [
            _dataset(archived_name(each), archived_columns(each), f"archive_{number % 50}")
            for each in range(first, first + _TABLES_PER_IMPORT)
        ]
        for event_type, at, outputs in (("START", started, []), ("COMPLETE", started + 60, tables)):
            event = _event(event_type, _iso(at), {"runId": _run_id(started, number)}, job, {})
            yield job, _encoded(event | {"outputs": outputs}).encode()


def archived_name(number: int) -> str:
    area, first, second = random.Random(number).sample(WORDS, 3)
    return f"archive.{area}.{first}_{second}_{number:06}"


def archived_columns(number: int) -> list[str]:
    """Every table has the first, about one in 15 each of the next two, and no other table the last."""
    return ["id", *(f"{word}_id" for word in random.Random(~number).sample(WORDS, 2)), f"code_{number:06}"]


def upstream_of(table: Table) -> set[Table]:
    """With the table itself."""
    found, layer = set(), {table}
    while layer:
        found |= layer
        layer = {source for each in layer for source in each.inputs}
    return found


def _pipeline(team: str) -> list[Table]:
    tables = [Table(f"{team}.sources.table_{place}", team, 0) for place in range(WIDTH)]
    for layer in range(1, LAYERS + 1):
        before = tables[-WIDTH:]
        for place in range(WIDTH):
            fault = _FAULTS.get(len(tables) % 15)
            if fault == "failedTest" and layer == LAYERS:  # a table is tested by a job that reads it
                fault = None
            inputs = tuple(before[(place + offset) % WIDTH] for offset in _READ_OFFSETS)
            tables.append(Table(f"{team}.layer{layer}.table_{place}", team, layer, inputs, fault))
    return tables


def _template(table: Table, *, ended: bool) -> str:
    tested, *others = ({"namespace": WAREHOUSE, "name": each.name} for each in table.inputs)
    sources = [{"namespace": WAREHOUSE, "name": each.name} for each in table.inputs]
    query = (
        f"select id, sum(amount), now() from {' join '.join(each.name for each in table.inputs)} "
        "where loaded_at < '%(started)s' group by id"
    )
    facets = {"sql": _facet(query=query), "ownership": _ownership(table.team)}
    run = {"runId": "%(run)s", "facets": {}}
    if not ended:
        event = _event("START", "%(started)s", run, table.job, facets)
        return _encoded(
            event | {"inputs": sources, "outputs": [{"namespace": WAREHOUSE, "name": table.name}]}
        )
    result = {"assertion": "not_null", "column": "id", "severity": "error", "success": "@passes"}
    inputs = [tested | {"inputFacets": {"dataQualityAssertions": _facet(assertions=[result])}}, *others]
    output = _dataset(table.name, list(COLUMNS), table.team)
    output["facets"]["columnLineage"] = _facet(
        fields={
            "id": {"inputFields": [sources[0] | {"field": "id"}]},
            "amount": {"inputFields": [source | {"field": "amount"} for source in sources]},
        }
    )
    output["outputFacets"] = {"outputStatistics": _facet(rowCount="@rows")}
    event = _event("%(type)s", "%(ended)s", run | {"facets": "@error"}, table.job, facets)
    text = _encoded(event | {"inputs": inputs, "outputs": [output]})
    return (
        text.replace('"@passes"', "%(passes)s")
        .replace('"@rows"', "%(rows)s")
        .replace('"@error"', "{%(error)s}")
    )


def _event(event_type: str, at: str, run: Json, job: str, job_facets: Json) -> Json:
    return {
        "eventType": event_type,
        "eventTime": at,
        "producer": _PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": run,
        "job": {"namespace": "scheduler", "name": job, "facets": job_facets},
    }


def _dataset(name: str, columns: list[str], team: str) -> Json:
    schema = _facet(fields=[{"name": column, "type": "bigint"} for column in columns])
    return {"namespace": WAREHOUSE, "name": name, "facets": {"schema": schema, "ownership": _ownership(team)}}


def _ownership(team: str) -> Json:
    return _facet(owners=[{"name": team}])


def _facet(**fields: object) -> Json:
    return {"_producer": _PRODUCER, "_schemaURL": f"{_PRODUCER}/facet.json", **fields}


def _encoded(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _run_id(started: int, number: int) -> str:
    return str(uuid.UUID(int=started * 1_000 << 80 | 7 << 76 | 2 << 62 | number))


_ERROR = '"errorMessage":' + _encoded(_facet(message="Out of memory", programmingLanguage="sql"))

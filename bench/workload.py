"""A seeded company: Spark, Airflow and dbt jobs in layers, whose runs repeat them in turn."""

import json
import random
import re
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bench.run_facets import run_facets

LAYERS = 15
JOBS_PER_LAYER = 40
SOURCE_TABLES = 600
WAREHOUSE = "postgres://warehouse.example:5432"

_RUN_GAP_MS = 300  # half a million runs fit into the last two days
_WIDE_DATASETS = 3
_OVERLAP = 200  # so many runs start while one is running
WORDS = [
    "account",
    "amount",
    "basket",
    "brand",
    "campaign",
    "channel",
    "city",
    "cost",
    "country",
    "coupon",
    "currency",
    "customer",
    "discount",
    "invoice",
    "item",
    "margin",
    "order",
    "payment",
    "price",
    "product",
    "quantity",
    "refund",
    "region",
    "revenue",
    "segment",
    "session",
    "shipment",
    "status",
    "store",
    "tax",
]
_TYPES = ("bigint", "varchar", "numeric(18,2)", "timestamp", "boolean", "date")
_TOOLS = (("SPARK", "SQL_JOB", 4), ("AIRFLOW", "TASK", 7), ("DBT", "MODEL", 14))  # with the jobs per parent
_PLACEHOLDER = re.compile(r'"@(rows|bytes|count)@"|@(\w+)@')


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[tuple[str, str]]


@dataclass(frozen=True)
class Job:
    name: str
    integration: str
    kind: str
    parent: str
    inputs: list[Table]
    outputs: list[Table]


class Workload:
    """In a cold one, every run is a new job with new datasets.

    In a wide one, every event has three inputs, three outputs, and the run facets of its tool.
    """

    def __init__(self, seed: int = 1, *, cold: bool = False, wide: bool = False) -> None:
        self._is_wide = wide
        self._random = random.Random(seed)
        self._seed = seed
        self._suffix = "_@number@" if cold else ""
        self._start_ms = (int(time.time()) // 3_600 - 47) * 3_600_000
        self.layers = [[self._table(0, number) for number in range(SOURCE_TABLES)]]
        self.jobs: list[Job] = []
        for layer in range(1, LAYERS):
            jobs = [self._job(layer, number) for number in range(JOBS_PER_LAYER)]
            self.jobs += jobs
            self.layers.append([table for job in jobs for table in job.outputs])
        self._templates = [
            (self._template(job, "START"), self._template(job, "COMPLETE")) for job in self.jobs
        ]

    @property
    def start(self) -> datetime:
        return datetime.fromtimestamp(self._start_ms / 1_000, UTC)

    @property
    def events_in_a_cycle(self) -> int:
        """After so many, every job has run and the graph is whole."""
        return 2 * len(self.jobs)

    def events(self, first: int, count: int) -> Iterator[tuple[str, bytes]]:
        """Events by number, two a run, each with its Kafka key."""
        runs = range(first // 2, (first + count) // 2)
        for position in range(len(runs) + _OVERLAP):
            if position < len(runs):
                yield self._event(runs[position], is_end=False)
            if 0 <= position - _OVERLAP < len(runs):
                yield self._event(runs[position - _OVERLAP], is_end=True)

    def _event(self, number: int, *, is_end: bool) -> tuple[str, bytes]:
        cycle, index = divmod(number, len(self.jobs))
        job, started = self.jobs[index], self._start_ms + number * _RUN_GAP_MS
        chance = random.Random(self._seed << 40 | number)
        parent_started = self._start_ms + cycle * len(self.jobs) * _RUN_GAP_MS
        values = {
            "number": number,
            "count": number % 50,
            "run": _uuid7(started, chance),
            "parent": _uuid7(parent_started, random.Random(f"{self._seed}{job.parent}{cycle}")),
            "started": _iso(started),
            "time": _iso(started + is_end * _OVERLAP * _RUN_GAP_MS),
            "version": chance.getrandbits(62),
            "rows": (rows := chance.randrange(10**7)),
            "bytes": rows * 137,
            "type": "FAIL" if chance.random() < 0.02 else "COMPLETE",
        }
        if self._is_wide:
            values["scheduled"] = _iso(parent_started)
        return job.parent, (self._templates[index][is_end] % values).encode()

    def _table(self, layer: int, number: int) -> Table:
        names = {"_".join(self._random.sample(WORDS, 2)) for _ in range(self._random.randint(5, 11))}
        name = f"shop.layer{layer}.{'_'.join(self._random.sample(WORDS, 2))}_{number}"
        return Table(name, [(column, self._random.choice(_TYPES)) for column in sorted(names)])

    def _job(self, layer: int, number: int) -> Job:
        integration, kind, per_parent = _TOOLS[number % 3]
        parent = f"{integration.lower()}_layer{layer}_{number // 3 // per_parent}"
        previous = self.layers[-1]
        if layer == 1:
            inputs = previous[number::JOBS_PER_LAYER][: _WIDE_DATASETS if self._is_wide else None]
        else:
            # Teams mostly read what their neighbours wrote.
            middle = number * len(previous) // JOBS_PER_LAYER
            nearby = [previous[(middle + step) % len(previous)] for step in range(-10, 11)]
            inputs = self._random.sample(nearby, self._datasets(most=3))
        outputs = [self._table(layer, number * 4 + extra) for extra in range(self._datasets(most=4))]
        return Job(f"{parent}.build_{layer}_{number}", integration, kind, parent, inputs, outputs)

    def _datasets(self, most: int) -> int:
        return _WIDE_DATASETS if self._is_wide else self._random.randint(1, most)

    def _template(self, job: Job, event_type: str) -> str:
        producer = f"https://producers.example/{job.integration.lower()}/1.40.0"
        namespace = f"{job.integration.lower()}://{job.integration.lower()}.example"

        def facet(kind: str, **fields: Any) -> dict[str, Any]:
            schema_url = f"https://openlineage.io/spec/facets/1-0-0/{kind}Facet.json"
            return {"_producer": producer, "_schemaURL": schema_url, **fields}

        def dataset(table: Table, **facets: Any) -> dict[str, Any]:
            schema = facet("SchemaDataset", fields=[{"name": n, "type": t} for n, t in table.columns])
            return {
                "namespace": WAREHOUSE,
                "name": table.name + self._suffix,
                "facets": {"schema": schema, **facets},
            }

        def source(position: int) -> dict[str, Any]:
            table = job.inputs[position % len(job.inputs)]
            column = table.columns[position % len(table.columns)][0]
            steps = [{"type": "DIRECT", "subtype": "IDENTITY"}]
            return {
                "namespace": WAREHOUSE,
                "name": table.name + self._suffix,
                "field": column,
                "transformations": steps,
            }

        def written(table: Table) -> dict[str, Any]:
            if event_type == "START":
                return dataset(table)
            fields = {name: {"inputFields": [source(at)]} for at, (name, _) in enumerate(table.columns)}
            statistics = facet("OutputStatisticsOutputDataset", rowCount="@rows@", size="@bytes@")
            return dataset(
                table,
                columnLineage=facet("ColumnLineageDataset", fields=fields),
                version=facet("DatasetVersionDataset", datasetVersion="@version@"),
            ) | {"outputFacets": {"outputStatistics": statistics}}

        selected = ", ".join(name for name, _ in job.outputs[0].columns)
        tables = " JOIN ".join(table.name for table in job.inputs)
        query = (
            f"INSERT INTO {job.outputs[0].name} SELECT {selected} FROM {tables} WHERE loaded_at < '@started@'"
        )
        parent = facet(
            "ParentRun", run={"runId": "@parent@"}, job={"namespace": namespace, "name": job.parent}
        )
        job_type = facet("JobTypeJob", processingType="BATCH", integration=job.integration, jobType=job.kind)
        event: dict[str, Any] = {
            "eventType": "START" if event_type == "START" else "@type@",
            "eventTime": "@time@",
            "producer": producer,
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {
                "runId": "@run@",
                "facets": {
                    "parent": parent,
                    "nominalTime": facet("NominalTimeRun", nominalStartTime="@started@"),
                },
            },
            "job": {
                "namespace": namespace,
                "name": job.name + self._suffix,
                "facets": {
                    "jobType": job_type,
                    "sql": facet("SQLJob", query=query),
                    "ownership": facet(
                        "OwnershipJob", owners=[{"name": f"team:{job.parent}", "type": "TEAM"}]
                    ),
                },
            },
            "inputs": [dataset(table) for table in job.inputs],
            "outputs": [written(table) for table in job.outputs],
        }
        if self._is_wide:
            parent["root"] = {"run": parent["run"], "job": parent["job"]}
            for name, fields in run_facets(job.integration, job.name, job.parent).items():
                event["run"]["facets"][name] = facet(f"{name.title().replace('_', '')}Run", **fields)
        return _PLACEHOLDER.sub(lambda m: f"%({m[1] or m[2]})s", json.dumps(event, separators=(",", ":")))


def _iso(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1_000, UTC).isoformat(timespec="milliseconds")


def _uuid7(milliseconds: int, chance: random.Random) -> uuid.UUID:
    return uuid.UUID(
        int=milliseconds << 80 | 7 << 76 | chance.getrandbits(12) << 64 | 2 << 62 | chance.getrandbits(62)
    )

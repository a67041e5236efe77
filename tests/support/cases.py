"""The lineage cases, and what a deployment's API says about each in the form of its expected file."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wakeline_lineage.parse.messages import split_message
from wakeline_lineage.parse.parser import event_id_of

CASES_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "cases"

_COUNTED_KEYS = ("processed", "failed", "warned", "counts")


def lines_of(path):
    # Not splitlines(): a carriage return may be part of a message.
    return path.read_bytes().removesuffix(b"\n").split(b"\n")


def event_ids_of(lines):
    return {event_id_of(raw) for line in lines for raw in split_message(line)}


@dataclass(frozen=True)
class Case:
    name: str
    lines: list
    expected: dict


def load_cases():
    """Empty where the folder is absent."""
    return [_load(path) for path in sorted(CASES_FOLDER.glob("*.jsonl"))]


def _load(path):
    expected = json.loads(path.with_suffix(".expected.json").read_bytes())
    del expected["why"]
    if "current" in expected:
        expected.setdefault("all", expected["current"])
    return Case(path.stem, lines_of(path), expected)


def comparable(key, value):
    """Order does not count, except among a dataset's columns; a repeat does."""
    if key in _COUNTED_KEYS:
        return value
    if key == "upstream":
        value = [[dataset, sorted(sources)] for dataset, sources in value]
    return sorted(value, key=json.dumps)


class Results:
    """Reads each list once, so make a new one after sending more events."""

    def __init__(self, deployment):
        self._deployment = deployment

    def expected_and_actual(self, case, keys=None):
        keys = [key for key in case.expected if keys is None or key in keys]
        return (
            {key: comparable(key, case.expected[key]) for key in keys},
            {key: comparable(key, self.read(case, key)) for key in keys},
        )

    def read(self, case, key):
        match key:
            case "processed":
                return sum(event["status"] == "processed" for event in self._events_of(case))
            case "failed":
                failed = [event for event in self._events_of(case) if event["status"] == "failed"]
                return dict(Counter(event["error"]["code"] for event in failed))
            case "warned":
                return sum("warnings" in event for event in self._events_of(case))
            case "jobs" | "datasets":
                return [_named(asset) for asset in self._assets_of(case) if f"{asset['type']}s" == key]
            case "deleted":
                return [_named(asset) for asset in self._assets_of(case) if asset["deleted"]]
            case "current":
                return self._edges(case, self._current_relations)
            case "all":
                return self._edges(case, self._all_relations)
            case "columnEdges":
                return self._column_edges(case)
            case "columns":
                return [[dataset, self._columns(dataset)] for dataset, _ in case.expected[key]]
            case "upstream":
                return [[dataset, self._upstream(dataset)] for dataset, _ in case.expected[key]]
            case "runs":
                runs = [run for run in self._runs if case.name in run["jobNamespace"]]
                return [[self._name_of(run["job"]), run["runId"], run["state"]] for run in runs]
            case "counts":
                counted = {"jobs": "jobs", "datasets": "datasets", "relations": "all"}
                return {name: len(self.read(case, source)) for name, source in counted.items()}
        raise KeyError(key)

    @cached_property
    def _events(self):
        return {event["id"]: event for event in self._deployment.all("events")}

    @cached_property
    def _assets(self):
        return {asset["id"]: asset for asset in self._deployment.all("assets")}

    @cached_property
    def _current_relations(self):
        return self._deployment.all("relations", scope="current")

    @cached_property
    def _all_relations(self):
        return self._deployment.all("relations", scope="all")

    @cached_property
    def _runs(self):
        return self._deployment.all("runs")

    def _events_of(self, case):
        return [self._events[event_id] for event_id in event_ids_of(case.lines)]

    def _assets_of(self, case):
        return [asset for asset in self._assets.values() if case.name in asset["namespace"]]

    def _relations_of(self, case, relations):
        ids = {asset["id"] for asset in self._assets_of(case)}
        return [relation for relation in relations if relation["from"] in ids or relation["to"] in ids]

    def _name_of(self, asset_id):
        return _named(self._assets[asset_id])

    def _dataset_id(self, dataset):
        [asset] = [a for a in self._assets.values() if a["type"] == "dataset" and _named(a) == dataset]
        return asset["id"]

    def _edges(self, case, relations):
        return [
            [relation["type"], self._name_of(relation["from"]), self._name_of(relation["to"])]
            for relation in self._relations_of(case, relations)
        ]

    def _column_edges(self, case):
        return [
            [self._name_of(relation["from"]), column["from"], self._name_of(relation["to"]), column["to"]]
            for relation in self._relations_of(case, self._current_relations)
            if relation["type"] == "feeds"
            for column in relation["columns"]
        ]

    def _columns(self, dataset):
        asset = self._deployment.get(f"assets/{self._dataset_id(dataset)}")
        return [column["name"] for column in asset["columns"]]

    def _upstream(self, dataset):
        start = self._dataset_id(dataset)
        graph = self._deployment.get("graph", asset=start, direction="upstream", view="datasets", depth=100)
        assert not graph["truncated"]
        return [_named(node) for node in graph["nodes"] if node["id"] != start]


def _named(asset):
    return [asset["namespace"], asset["name"]]

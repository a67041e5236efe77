"""What one event says, for the model. An asset is ("dataset", name) or ("job", name)."""

import json
from collections import defaultdict
from datetime import datetime

from wakeline_schemas.ids import event_key


def dataset(named):
    return ("dataset", named["name"])


def job(named):
    return ("job", named["name"])


def facet(owner, name):
    found = owner.get("facets", {}).get(name)
    return None if found is None or found.get("_deleted") else found


class Event:
    def __init__(self, raw):
        self.time = datetime.fromisoformat(raw["eventTime"])
        self.id = event_key(json.dumps(raw, sort_keys=True, separators=(",", ":")).encode())
        self.order = (self.time, self.id)
        self.job = job(raw["job"]) if "job" in raw else None
        self.run_id = raw.get("run", {}).get("runId")
        self.run = (self.job, self.run_id or self.id)
        self.run_facets = dict(raw.get("run", {}).get("facets", {}))
        self.type = raw.get("eventType") if self.run_id else "COMPLETE"
        self.outputs = {dataset(each) for each in raw.get("outputs", [])}
        self.subject = dataset(raw["dataset"]) if "dataset" in raw else None
        self.facets = defaultdict(dict)  # every asset that the event names, with the facets it gives it
        self.relations = defaultdict(set)  # (type, from, to): column mappings
        self.renames, self.dropped = set(), set()
        self.declared, self.column_sources = {}, {}  # the sources of a dataset, by facet
        self.schemas = defaultdict(dict)  # of a dataset, by reporter
        self.parent = self.streaming = None
        job_type = facet(raw.get("job", {}), "jobType")
        self.is_from_spark = "spark" in (job_type["integration"] if job_type else raw["producer"]).lower()

        for each in raw.get("inputs", []):
            self._relate("reads", self._describe(each, "reads"), self.job)
            for source, _ in _column_sources(facet(each, "columnLineage") or {}):
                self.facets.setdefault(dataset(source), {})
        for each in raw.get("outputs", []):
            self._relate("writes", self.job, self._describe(each, "writes"))
            self._read_sources(each)
        if self.job:
            self._read_job(raw["job"])
            self._read_run(raw.get("run", {}))
        else:
            self._describe(raw["dataset"], "declares")
            self._read_sources(raw["dataset"])

    def _relate(self, kind, source, target, *mappings):
        self.facets.setdefault(source, {})
        self.facets.setdefault(target, {})
        self.relations[kind, source, target].update(mappings)

    def _describe(self, named, side):
        asset = dataset(named)
        self.facets[asset] |= named.get("facets", {})
        if schema := facet(named, "schema"):
            self.schemas[asset][self.job, side] = schema
        for link in (facet(named, "symlinks") or {}).get("identifiers", []):
            if dataset(link) != asset:
                self._relate("alias", asset, dataset(link))
        change = facet(named, "lifecycleStateChange") or {}
        if change.get("lifecycleStateChange") == "DROP":
            self.dropped.add(asset)
        if change.get("lifecycleStateChange") == "RENAME":
            old = dataset(change["previousIdentifier"])
            if old != asset:
                self._relate("feeds", old, asset)
                self.renames.add(("feeds", old, asset))
                self.dropped.add(old)
        return asset

    def _read_sources(self, named):
        target = dataset(named)
        if columns := facet(named, "columnLineage"):
            sources = self.column_sources.setdefault(target, set())
            for source, column in _column_sources(columns):
                sources.add(dataset(source))
                self._relate("feeds", dataset(source), target, (source["field"], column))
        if lineage := facet(named, "lineage"):
            self._read_entry(target, lineage)

    def _read_entry(self, target, entry):
        sources = [(source, None) for source in entry.get("inputs", [])]
        for column, field in entry.get("fields", {}).items():
            sources += [(source, column) for source in field["inputs"]]
        self.facets.setdefault(target, {})
        if target[0] == "dataset":
            self.declared.setdefault(target, set()).update(self._entity(named) for named, _ in sources)
        for named, column in sources:
            source = self._entity(named)
            if source[0] == target[0] == "dataset":
                self._relate(
                    "feeds", source, target, *([(named["field"], column)] if "field" in named else [])
                )
            elif source[0] == "dataset":
                self._relate("reads", source, target)
            elif target[0] == "dataset":
                self._relate("writes", source, target)
            else:
                self._relate("precedes", source, target)

    def _entity(self, named):
        if named["type"] == "DATASET":
            return dataset(named)
        return job(named) if "name" in named else self.job

    def _read_job(self, named):
        self.facets[self.job] |= named.get("facets", {})
        if kind := facet(named, "jobType"):
            self.streaming = kind["processingType"] in ("STREAMING", "SERVICE")
        for entry in (facet(named, "lineage") or {}).get("entries", []):
            self._read_entry(self._entity(entry), entry)

    def _read_run(self, run):
        if (parent := facet(run, "parent")) and job(parent["job"]) == self.job:
            del self.run_facets["parent"]
        elif parent:
            self.parent = (job(parent["job"]), parent["run"]["runId"])
            self._relate("parent", job(parent["job"]), self.job)
        dependencies = facet(run, "jobDependencies") or {}
        for other in dependencies.get("upstream", []):
            self._relate("precedes", job(other["job"]), self.job)
        for other in dependencies.get("downstream", []):
            self._relate("precedes", self.job, job(other["job"]))


def _column_sources(lineage):
    for column, field in lineage.get("fields", {}).items():
        for source in field["inputFields"]:
            yield source, column
    for source in lineage.get("dataset", []):
        yield source, None

"""The rules of lineage, worked out from the whole set of events at once, with no regard for cost."""

from collections import defaultdict
from datetime import timedelta

from tests.law.reading import Event

ENDINGS = ["COMPLETE", "ABORT", "FAIL"]  # at equal times the last of these wins


def last(values):
    return next((value for value in reversed(list(values)) if value is not None), None)


def merged(facet_sets):
    latest = {name: facet for facets in facet_sets for name, facet in facets.items()}
    return {name: facet for name, facet in latest.items() if not facet.get("_deleted")}


def columns_of(fields, prefix=""):
    for field in fields:
        yield (prefix + field["name"], field["type"])
        yield from columns_of(field.get("fields", []), f"{prefix}{field['name']}.")


def schema_history(asset, events):
    """Each reporter's changes. What another reporter has told already is not listed again."""
    versions, held, told = [], {}, {}
    for event in events:
        for reporter, schema in event.schemas[asset].items():
            columns = tuple(columns_of(schema["fields"]))
            before = held[reporter]["columns"] if reporter in held else None
            if columns != before:
                version = told.get((before, columns))
                if version is None or reporter in version["reporters"]:
                    version = {"columns": columns, "first": event.time, "reporters": set()}
                    told[before, columns] = told[None, columns] = version
                    versions.append(version)
                version["reporters"].add(reporter)
                held[reporter] = version
            held[reporter]["last"] = event.time
    return [(version["columns"], version["first"], version["last"]) for version in versions]


class Run:
    """The events of one run, oldest first. A JobEvent or a DatasetEvent is a COMPLETE run of its own."""

    def __init__(self, events):
        self.events, self.first, self.last = events, events[0], events[-1]
        self.job, self.run_id = self.first.job, self.first.run_id
        endings = [e for e in events if e.type in ENDINGS]
        endings = [e for e in endings if e.type == "FAIL" and e.is_from_spark] or endings
        self.ending = max(endings, key=lambda e: (e.time, ENDINGS.index(e.type), e.id), default=None)
        has_begun = any(e.type in ("START", "RUNNING") for e in events)
        self.state = self.ending.type if self.ending else "RUNNING" if has_begun else "UNKNOWN"
        self.parent = last(e.parent for e in events)
        self.is_streaming = last(e.streaming for e in events)
        self.relations = {relation for e in events for relation in e.relations}
        self.written = {to for kind, _, to in self.relations if kind == "writes"}

    def summary(self):
        return {
            "runId": self.run_id,
            "state": self.state,
            "startedAt": min((e.time for e in self.events if e.type == "START"), default=None),
            "endedAt": self.ending and self.ending.time,
        }

    def read_by(self, jobs):
        return {source for kind, source, to in self.relations if kind == "reads" and to in jobs}

    def flows(self):
        """Which dataset feeds which."""
        if self.job is None:
            return {(source, to) for kind, source, to in self.relations if kind == "feeds"}
        declared, by_column = defaultdict(set), defaultdict(set)
        for event in self.events:
            for target, sources in event.declared.items():
                declared[target] |= sources
            for target, sources in event.column_sources.items():
                by_column[target] |= sources
        inputs = self.read_by({self.job})
        fed_by = dict.fromkeys(self.written, inputs)
        for target, sources in by_column.items():
            fed_by[target] = sources | inputs.difference(*by_column.values())
        for target, sources in declared.items():  # a job among the sources stands for what it reads
            fed_by[target] = {source for source in sources if source[0] == "dataset"} | self.read_by(sources)
        return {(source, target) for target, sources in fed_by.items() for source in sources}


def current_runs(runs):
    """Those of one job's runs that say what it does now."""
    competing = [run for run in runs if run.state == "COMPLETE" or run.is_streaming]
    writing = [run for run in competing if run.written]
    reading = [run for run in competing if any(kind in ("reads", "feeds") for kind, _, _ in run.relations)]
    if not writing and not reading:
        return runs
    baseline = max(writing or reading, key=lambda run: (run.first if run.is_streaming else run.ending).order)
    is_shared = baseline.job[1].startswith("spark_shell.")
    return [
        run
        for run in runs
        if run is baseline
        or (run.parent and run.parent == baseline.parent)
        or run.last.time > baseline.first.time
        or (is_shared and run.last.time >= baseline.first.time - timedelta(days=7))
    ]


class Model:
    def __init__(self, raw_events):
        self.events = sorted({e.id: e for e in map(Event, raw_events)}.values(), key=lambda e: e.order)
        keys = dict.fromkeys(e.run for e in self.events)
        self.all_runs = [Run([e for e in self.events if e.run == key]) for key in keys]
        declarations = {
            run.first.subject: run
            for run in self.all_runs
            if run.job is None and any([*run.first.declared.values(), *run.first.column_sources.values()])
        }
        self.current_runs = list(declarations.values())
        for job in {run.job for run in self.all_runs if run.job}:
            self.current_runs += current_runs([run for run in self.all_runs if run.job == job])
        self.current_events = [e for run in self.current_runs for e in run.events]

    def assets(self):
        return {asset: self._asset(asset) for asset in {a for e in self.events for a in e.facets}}

    def _asset(self, asset):
        naming = [e for e in self.events if asset in e.facets]
        facets = merged(e.facets[asset] for e in naming)
        runs = [run for run in self.all_runs if run.job == asset and run.run_id]
        links = [(a, b) for kind, a, b in self.relations() if kind == "alias"]
        return {
            "deleted": self.is_deleted(asset),
            "firstSeen": naming[0].time,
            "lastSeen": naming[-1].time,
            "facets": facets,
            "columns": list(columns_of(facets.get("schema", {}).get("fields", []))),
            "schemas": schema_history(asset, naming),
            "aliases": {b for a, b in links if a == asset} | {a for a, b in links if b == asset},
            "latestRun": max(runs, key=lambda run: run.last.order).summary() if runs else None,
        }

    def is_deleted(self, asset):
        drop = last(e for e in self.events if asset in e.dropped)
        return drop is not None and not any(
            e.order > drop.order and e.run != drop.run and e.type not in ("FAIL", "ABORT")
            for e in self.events
            if asset in e.outputs
        )

    def runs(self):
        return {
            (run.job, run.run_id): run.summary()
            | {
                "parentRunId": run.parent and run.parent[1],
                "inputs": run.read_by({run.job}),
                "outputs": {
                    to for kind, source, to in run.relations if (kind, source) == ("writes", run.job)
                },
                "facets": merged(e.run_facets for e in run.events),
            }
            for run in self.all_runs
            if run.run_id
        }

    def relations(self, scope="current", since=None, until=None):
        found = {}
        for relation in {relation for e in self.events for relation in e.relations}:
            asserting = [e for e in self.events if relation in e.relations]
            current = [e for e in asserting if e in self.current_events]
            is_lasting = relation[0] in ("alias", "parent", "precedes")
            is_current = bool(current) or is_lasting or any(relation in e.renames for e in asserting)
            in_window = [
                e for e in asserting if (since or e.time) <= e.time and (not until or e.time < until)
            ]
            if in_window and (is_current or scope == "all"):
                shown = in_window if scope == "all" else current
                found[relation] = {
                    "current": is_current,
                    "firstSeen": asserting[0].time,
                    "lastSeen": asserting[-1].time,
                    "columns": set().union(*(e.relations[relation] for e in shown)),
                }
        return found

    def _dataset_edges(self, direction, scope):
        """The edges of the datasets view, each with whether it is current."""
        relations, edges = self.relations(), {}
        currently_written = {to for kind, _, to in relations if kind == "writes"}
        for target in {to for run in self.all_runs for to in run.written} - currently_written:
            writers = [run for run in self.all_runs if target in run.written]
            complete = [run for run in writers if run.state == "COMPLETE"]
            writer = max(complete or writers, key=lambda run: (run.ending if complete else run.last).order)
            if direction == "upstream" or not self.is_deleted(target):
                edges |= {("feeds", source, to): False for source, to in writer.flows() if to == target}
        if scope == "all":
            ever = [("feeds", *flow) for run in self.all_runs for flow in run.flows()]
            edges = {edge: edge in relations for edge in ever}
        lasting = [rename for e in self.events for rename in e.renames]
        lasting += [relation for relation in relations if relation[0] == "alias"]
        flowing = [("feeds", *flow) for run in self.current_runs for flow in run.flows()]
        return edges | dict.fromkeys(lasting + flowing, True)

    def walk(self, start, direction, depth, scope):
        """The datasets view: each node with its depth, and each edge with whether it is current."""
        edges = self._dataset_edges(direction, scope)
        steps = [(edge, edge[1], edge[2], 1) for edge in edges if edge[0] == "feeds"]
        if direction == "upstream":
            steps = [(edge, to, source, cost) for edge, source, to, cost in steps]
        for edge in edges:
            if edge[0] == "alias":
                steps += [(edge, edge[1], edge[2], 0), (edge, edge[2], edge[1], 0)]
        nodes, crossed = {start: 0}, {}
        for _ in steps:
            for edge, near, far, cost in steps:
                if near in nodes and nodes[near] + cost <= depth:
                    nodes[far] = min(nodes.get(far, depth), nodes[near] + cost)
                    crossed[edge] = edges[edge]
        return {"nodes": nodes, "edges": crossed}

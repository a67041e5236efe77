"""All derived state of one namespace, read through the API, with names in place of ids.

An asset is (type, name), so that the snapshots of two namespaces or two databases can be compared.
"""

import json
from datetime import datetime

from tests.support.histories import HERE

DIRECTIONS = ("upstream", "downstream")


class Snapshots:
    """`get(path, **parameters)` returns the `requests` reply of a native route."""

    def __init__(self, get, namespace):
        self._get, self.namespace = get, namespace
        listed = self._list("assets", namespace=namespace)
        self._names = {asset["id"]: (asset["type"], asset["name"]) for asset in listed}
        self._ids = {name: asset_id for asset_id, name in self._names.items()}

    def reread(self):
        return Snapshots(self._get, self.namespace)

    def everything(self):
        return {
            "assets": self.assets(),
            "runs": self.runs(),
            "current": self.relations(),
            "all": self.relations(scope="all"),
            "walks": {
                (asset, view, direction): self.graph(asset, view=view, direction=direction, depth=100)
                for asset in self._ids
                for view in (("jobs", "datasets", "columns") if asset[0] == "dataset" else ("jobs",))
                for direction in DIRECTIONS
            },
        }

    def assets(self):
        return {name: self._asset(asset_id) for name, asset_id in self._ids.items()}

    def runs(self):
        runs = [self._read(f"runs/{run['id']}") for run in self._list("runs", jobNamespace=self.namespace)]
        return _keyed(
            (
                (self._names[run["job"]], run["runId"]),
                _summary(run)
                | {"parentRunId": run["parentRunId"], "facets": run["facets"]}
                | {side: {self._names[used["id"]] for used in run[side]} for side in ("inputs", "outputs")},
            )
            for run in runs
        )

    def relations(self, **period):
        return _keyed(
            self._relation(relation)
            for asset_id in self._names
            for relation in self._list("relations", asset=asset_id, **period)
            if relation["from"] == asset_id
        )

    def graph(self, start, **parameters):
        """Empty if there is no such asset, as it is for one that did not yet exist `asOf`."""
        if start not in self._ids:
            return {"nodes": {}, "edges": {}}
        graph = self._read("graph", asset=self._ids[start], **parameters)
        assert not graph["truncated"]
        return {
            "nodes": _keyed(
                (
                    self._names[node["id"]],
                    _state(node) | {key: node.get(key) for key in ("depth", "tracedColumns")},
                )
                for node in graph["nodes"]
            ),
            "edges": _keyed(map(self._relation, graph["edges"])),
        }

    def _asset(self, asset_id):
        asset = self._read(f"assets/{asset_id}")
        versions = self._read(f"assets/{asset_id}/schemas")["schemas"] if asset["type"] == "dataset" else []
        return _state(asset) | {
            "facets": asset["facets"],
            "columns": _columns(asset),
            "schemas": [(tuple(_columns(version)), *_seen(version).values()) for version in versions],
            "aliases": {self._names[alias["id"]] for alias in asset["aliases"]},
        }

    def _relation(self, relation):
        columns = _keyed(((c["from"], c["to"]), c["transformations"]) for c in relation.get("columns", []))
        key = (relation["type"], self._names[relation["from"]], self._names[relation["to"]])
        is_inferred = {"inferred": True} if relation.get("inferred") else {}
        return key, {"current": relation["current"], **_seen(relation), "columns": columns, **is_inferred}

    def _list(self, plural, **parameters):
        page = self._read(plural, limit=1000, **parameters)
        assert page["total"] == len(page[plural])
        return page[plural]

    def _read(self, path, **parameters):
        return self._json(self._get(path, **parameters))

    def _json(self, reply):
        assert reply.status_code == 200, f"{reply.url}: {reply.text}"
        return json.loads(reply.text.replace(self.namespace, HERE))


def _keyed(pairs):
    pairs = list(pairs)
    assert len(dict(pairs)) == len(pairs), f"listed twice: {pairs}"
    return dict(pairs)


def _time(text):
    return text and datetime.fromisoformat(text)


def _seen(record):
    return {key: _time(record[key]) for key in ("firstSeen", "lastSeen")}


def _state(asset):
    run = asset.get("latestRun")
    return {"deleted": asset["deleted"], **_seen(asset), "latestRun": run and _summary(run)}


def _summary(run):
    times = {key: _time(run[key]) for key in ("startedAt", "endedAt")}
    return {"runId": run["runId"], "state": run["state"], **times}


def _columns(record):
    return [(column["name"], column["type"]) for column in record["columns"]]

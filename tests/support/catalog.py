"""Posting events over HTTP, and reading their lineage back by name instead of by id."""

import json

from tests.support.deployment import Deployment

SINGLE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"


class Picture:
    """A reply of /graph. Edges read `source -type-> target`."""

    def __init__(self, reply):
        self.is_truncated = reply["truncated"]
        self.nodes = {node["name"]: node for node in reply["nodes"]}
        assert len(self.nodes) == len(reply["nodes"]), "two nodes share a name"
        self.depths = {name: node["depth"] for name, node in self.nodes.items()}
        self.edges = by_arrow(reply["edges"], reply["nodes"])

    @property
    def traced(self):
        return {name: node["tracedColumns"] for name, node in self.nodes.items()}


class Catalog:
    def __init__(self, deployment: Deployment):
        self.deployment = deployment
        self.get, self.all, self.request = deployment.get, deployment.all, deployment.request

    def post(self, *events):
        """Returns when the events are processed."""
        reply = self.request("POST", BATCH, data=json.dumps(events))
        assert reply.status_code == 200, reply.text
        assert reply.json()["failed_events"] == []
        self.deployment.drain()

    def id_of(self, name):
        [asset] = self.all("assets", name=name)
        return asset["id"]

    def asset(self, name):
        return self.get(f"assets/{self.id_of(name)}")

    def names(self, **filters):
        return [asset["name"] for asset in self.all("assets", **filters)]

    def relations(self, name, **params):
        return by_arrow(self.all("relations", asset=self.id_of(name), **params), self.all("assets"))

    def graph(self, name=None, **params):
        return Picture(self.get("graph", asset=name and self.id_of(name), **params))


def by_arrow(relations, assets):
    names = {asset["id"]: asset["name"] for asset in assets}
    arrows = {f"{names[r['from']]} -{r['type']}-> {names[r['to']]}": r for r in relations}
    assert len(arrows) == len(relations), "a relation is listed twice"
    return arrows


def column_pairs(relation):
    return [(mapping["from"], mapping["to"]) for mapping in relation["columns"]]

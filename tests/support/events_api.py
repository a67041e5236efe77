"""A client of the Events API that holds every reply against `/openapi.json`."""

import json
from functools import cached_property
from urllib.parse import quote

import jsonschema

EVENTS = "/api/v1/events"
S = f"{EVENTS}/subscriptions"
MASK = "*********"


def destination(endpoint, kind="Webhook", config=None, **fields):
    return {"category": "External", "type": kind, "config": {"endpoint": endpoint} | (config or {})} | fields


def subscription(name, *destinations, **fields):
    usual = {"alertType": "Notification", "resources": ["all"], "pollInterval": 1}
    return {"name": name, "destinations": list(destinations)} | usual | fields


def rule(name, effect="include", **arguments):
    listed = [{"name": key, "input": values} for key, values in arguments.items()]
    return {"name": name, "effect": effect, "arguments": listed}


def replace(path, value):
    return {"op": "replace", "path": path, "value": value}


class EventsApi:
    def __init__(self, deployment):
        self.deployment = deployment

    @cached_property
    def paths(self):
        ours = {path: item for path, item in self._description["paths"].items() if path.startswith(EVENTS)}
        del ours[f"{EVENTS}/lineage"]  # Marquez's route
        return ours

    def call(self, method, template, body=None, *, status=200, params=None, options=None, **variables):
        """`template` is a path of the description, and `variables` fill it."""
        path = template.format(**{name: quote(str(value), safe="") for name, value in variables.items()})
        media_type = "application/json-patch+json" if method == "PATCH" else "application/json"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        options = {"headers": {"Content-Type": media_type}} | (options or {})
        response = self.deployment.request(method, path, data=data, params=params, **options)
        assert response.status_code == status, f"{method} {path}: {response.status_code} {response.text}"
        replies = self.paths[template][method.lower()]["responses"]
        schema = replies["default" if status >= 400 else str(status)]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft202012Validator(schema | {"components": self._description["components"]})
        validator.validate(response.json(object_pairs_hook=_without_null))
        assert status < 400 or response.json()["code"] == status
        return response

    def get(self, template, params=None, **variables):
        return self.call("GET", template, params=params, **variables).json()

    def create(self, body):
        return self.call("POST", S, body, status=201).json()

    def patch(self, saved, *operations, status=200):
        return self.call("PATCH", S + "/{id}", operations, status=status, id=saved["id"]).json()

    def refusal(self, body, method="POST", template=S):
        return self.call(method, template, body, status=400).json()["message"]

    def delete_all(self):
        for saved in self.deployment.get(S, limit=1000)["data"]:
            self.deployment.request("DELETE", f"{S}/{saved['id']}").raise_for_status()

    @cached_property
    def _description(self):
        return self.deployment.get("/openapi.json")


def _without_null(pairs):
    assert [name for name, value in pairs if value is None] == []
    return dict(pairs)

"""A subscription with a namespace to itself, so that tests can share a deployment."""

import secrets
import uuid

from tests.support.events import dataset, dataset_event
from tests.support.waiting import eventually

EVENTS = "/api/v1/events"
SUBSCRIPTIONS = f"{EVENTS}/subscriptions"


def webhook(url, kind="Webhook", **config):
    return {
        "id": str(uuid.uuid4()),
        "category": "External",
        "type": kind,
        "readTimeout": 60,
        "config": {"endpoint": url, **config},
    }


class Watch:
    def __init__(self, deployment, *destinations, namespace=None, **fields):
        self._deployment = deployment
        self.name = f"watch{secrets.token_hex(4)}"
        self.namespace = namespace or self.name
        self.destinations = [destination["id"] for destination in destinations]
        rule = {"name": "filterByFqn", "arguments": [{"name": "fqnList", "input": [self.namespace]}]}
        body = {"name": self.name, "alertType": "Notification", "resources": ["all"]}
        body |= {"destinations": destinations, "input": {"filters": [rule]}} | fields
        self.id = self.call("POST", "", json=body)["id"]

    def call(self, method, path, **arguments):
        response = self._deployment.request(method, SUBSCRIPTIONS + path, **arguments)
        assert response.ok, response.text
        return response.json()

    def read(self, what, **params):
        return self.call("GET", f"/id/{self.id}/{what}", params=params)

    def status(self, number=0):
        return self.call("GET", f"/{self.id}/status/{self.destinations[number]}")

    def wait_for_status(self, status, number=0):
        return eventually(lambda: (found := self.status(number))["status"] == status and found)

    def counts(self):
        record = self.read("eventsRecord")
        return tuple(record[f"{kind}EventsCount"] for kind in ("pending", "successful", "failed"))

    def replace(self, path, value):
        patch = [{"op": "replace", "path": path, "value": value}]
        self.call("PATCH", f"/{self.id}", json=patch, headers={"Content-Type": "application/json-patch+json"})

    def wait_until_done(self):
        eventually(lambda: self.call("GET", f"/{self.id}/processedEvents"))

    def create_tables(self, count):
        """Returns the offsets of their change events."""
        before = self.read("diagnosticInfo")["latestOffset"]
        tables = (dataset(secrets.token_hex(4), self.namespace) for _ in range(count))
        self._deployment.produce(map(dataset_event, tables))
        eventually(lambda: self.read("diagnosticInfo")["latestOffset"] == before + count)
        return list(range(before + 1, before + count + 1))

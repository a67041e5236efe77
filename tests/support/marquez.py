"""Asks a wakeline as Marquez's clients do."""

from urllib.parse import quote

from marquez_client import MarquezClient

from tests.support.events import DATASET_NAMESPACE, JOB_NAMESPACE, encode


def dataset_path(name, namespace=DATASET_NAMESPACE):
    return f"namespaces/{quote(namespace, safe='')}/datasets/{quote(name, safe='')}"


def job_path(name, namespace=JOB_NAMESPACE):
    return f"namespaces/{quote(namespace, safe='')}/jobs/{quote(name, safe='')}"


class Marquez:
    def __init__(self, deployment):
        self.deployment = deployment

    @property
    def client(self):
        """A new one each time, because all of them share the last one's token."""
        return MarquezClient(self.deployment.url, timeout_ms=120_000, api_key=self.deployment.token)

    def send(self, *events):
        body = b"[" + b",".join(each if isinstance(each, bytes) else encode(each) for each in events) + b"]"
        reply = self.deployment.request("POST", "/api/v1/lineage/batch", data=body)
        assert reply.status_code == 200, reply.text
        self.deployment.drain()

    def get(self, path, **parameters):
        return self.deployment.get(f"/api/v1/{path}", **parameters)

    def request(self, path, method="GET", token=None, **parameters):
        token = token or self.deployment.token
        return self.deployment.request(method, f"/api/v1/{path}", token, params=parameters)

    def graph(self, node, route="lineage", **parameters):
        nodes = self.get(route, nodeId=node, **parameters)["graph"]
        assert [each["id"] for each in nodes] == sorted({each["id"] for each in nodes})
        return {each["id"]: each for each in nodes}

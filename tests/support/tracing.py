"""A wakeline in the test's process that is asked for impacts and checks."""

from tests.support.deployment import TIMEOUT_SECONDS
from tests.support.events import (
    DATASET_NAMESPACE,
    column_lineage_facet,
    dataset,
    encode,
    run_event,
    schema_facet,
)
from tests.support.in_process import InProcess
from wakeline_schemas.ids import asset_key, public_id


class Tracing(InProcess):
    def store(self, *events):
        self.run(self._write([[(events, True)]]))

    def answer(self, path, **parameters):
        reply = self.get(path, **parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def impact(self, table, **parameters):
        return self.answer(impact_path(table), **parameters)

    def post_check(self, body, **headers):
        data = body if isinstance(body, bytes) else encode(body)
        return self._http.post(f"{self._url}check", data=data, headers=headers, timeout=TIMEOUT_SECONDS)

    def check(self, body):
        reply = self.post_check(body)
        assert reply.status_code == 200, reply.text
        return reply.json()


def impact_path(name, namespace=DATASET_NAMESPACE, asset_type="dataset"):
    return f"assets/{public_id('asset', asset_key(asset_type, namespace, name))}/impact"


def model(name, inputs, schema=None, *, facets=None, event=None, **sources):
    """A run of the job `make.<name>`. A column's sources are given as `table:column`."""
    facets = dict(facets or {})
    if schema:
        facets["schema"] = schema_facet(*schema)
    if sources:
        pairs = {column: [each.split(":") for each in text.split()] for column, text in sources.items()}
        facets["columnLineage"] = column_lineage_facet(**pairs)
    return run_event(f"make.{name}", inputs=inputs, outputs=[dataset(name, **facets)], **(event or {}))


def found(items, asset_type="dataset"):
    return {
        each["asset"]["name"]: (each["certainty"], *each["columns"])
        for each in items
        if each["asset"]["type"] == asset_type
    }


def kinds(reply):
    return [caveat["kind"] for caveat in reply["caveats"]]

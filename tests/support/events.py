"""Builders for valid OpenLineage events. Extra keywords replace or add top-level keys."""

import json
import uuid
from datetime import UTC, datetime, timedelta

PRODUCER = "https://scheduler.example/wakeline-tests"
JOB_NAMESPACE = "shop"
DATASET_NAMESPACE = "postgres://db.example:5432"

_SPEC = "https://openlineage.io/spec"
_START_OF_TIME = datetime(2025, 3, 2, 8, tzinfo=UTC)


def at(seconds=0):
    """An event time, so many seconds after 2025-03-02T08:00:00Z."""
    return (_START_OF_TIME + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def new_run_id():
    return str(uuid.uuid4())


def encode(event):
    return json.dumps(event).encode()


def run_event(
    job="load_orders",
    event_type="COMPLETE",
    *,
    namespace=JOB_NAMESPACE,
    run_id=None,
    time=None,
    inputs=(),
    outputs=(),
    run_facets=None,
    job_facets=None,
    **extra,
):
    """Each call is a new run unless `run_id` is given. A dataset is a name or a `dataset(...)`."""
    return {
        **_envelope("RunEvent", time),
        "eventType": event_type,
        "run": _with_facets({"runId": new_run_id() if run_id is None else run_id}, run_facets),
        **_job_and_datasets(job, namespace, job_facets, inputs, outputs),
        **extra,
    }


def job_event(
    job="load_orders", *, namespace=JOB_NAMESPACE, time=None, inputs=(), outputs=(), job_facets=None, **extra
):
    return {
        **_envelope("JobEvent", time),
        **_job_and_datasets(job, namespace, job_facets, inputs, outputs),
        **extra,
    }


def dataset_event(subject="orders", *, time=None, **extra):
    return {**_envelope("DatasetEvent", time), "dataset": _as_dataset(subject), **extra}


def dataset(name, namespace=DATASET_NAMESPACE, **facets):
    """For example `dataset("orders", schema=schema_facet("id"))`."""
    return _with_facets({"namespace": namespace, "name": name}, facets)


def facet(kind="Custom", **fields):
    return {"_producer": PRODUCER, "_schemaURL": f"{_SPEC}/facets/1-0-0/{kind}Facet.json", **fields}


def schema_facet(*names, **types):
    """Columns given by name alone are text: `schema_facet("city", amount="decimal")`."""
    columns = dict.fromkeys(names, "text") | types
    return facet("SchemaDataset", fields=[{"name": name, "type": kind} for name, kind in columns.items()])


def column_lineage_facet(**sources):
    """Each output column's sources: `column_lineage_facet(total=[("orders", "amount")])`."""
    fields = {
        column: {"inputFields": [{**_identity(source), "field": field} for source, field in inputs]}
        for column, inputs in sources.items()
    }
    return facet("ColumnLineageDataset", fields=fields)


def parent_facet(job, run_id=None, namespace=JOB_NAMESPACE):
    run = {"runId": run_id or new_run_id()}
    return facet("ParentRun", run=run, job={"namespace": namespace, "name": job})


def symlinks_facet(*tables):
    return facet("SymlinksDataset", identifiers=[{**_identity(table), "type": "TABLE"} for table in tables])


def _envelope(kind, time):
    return {
        "eventTime": at() if time is None else time,
        "producer": PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/{kind}",
    }


def _job_and_datasets(job, namespace, facets, inputs, outputs):
    return {
        "job": _with_facets({"namespace": namespace, "name": job}, facets),
        "inputs": [_as_dataset(each) for each in inputs],
        "outputs": [_as_dataset(each) for each in outputs],
    }


def _with_facets(owner, facets):
    return {**owner, "facets": facets} if facets else owner


def _as_dataset(value):
    return dataset(value) if isinstance(value, str) else value


def _identity(value):
    named = _as_dataset(value)
    return {"namespace": named["namespace"], "name": named["name"]}

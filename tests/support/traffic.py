"""Legal traffic that tempts a lineage service to do more work the longer it has run.

A history gives one event for each step, a minute apart. The tests and the benchmark both send these.
"""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.support.events import dataset, facet, parent_facet, run_event
from wakeline_schemas.ids import asset_key, public_id, relation_key

JOBS = "traffic"
TABLES = "postgres://traffic.example:5432"

_FIRST_STEP = datetime(2026, 6, 1, tzinfo=UTC)
_STREAMING = {"jobType": facet("JobTypeJob", processingType="STREAMING", integration="FLINK")}
_WIDE_SOURCE = {"namespace": "s", "name": "a"}


def time_of(step):
    return (_FIRST_STEP + timedelta(minutes=step)).isoformat()


def run_id_of(job, run="only"):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{job}{run}"))


def job_id(name):
    return public_id("asset", asset_key("job", JOBS, name))


def table_id(name, namespace=TABLES):
    return public_id("asset", asset_key("dataset", namespace, name))


def _event(job, state, step, inputs, outputs, run="only", **facets):
    return run_event(
        job,
        state,
        namespace=JOBS,
        run_id=run_id_of(job, run),
        time=time_of(step),
        inputs=[dataset(name, TABLES) for name in inputs],
        outputs=[dataset(name, TABLES) for name in outputs],
        **facets,
    )


def long_stream(step):
    """A streaming run whose every batch lands in a new dataset."""
    return _event("sink", "RUNNING", step, ["topic"], [f"batch{step}x"], job_facets=_STREAMING)


def heartbeats(step):
    """A streaming run that says the same every time."""
    return _event("pump", "RUNNING", step, ["well"], ["tank"], job_facets=_STREAMING)


def mapped_tasks(step):
    """Sibling runs, which all stay current because they share a parent run."""
    parent = {"parent": parent_facet("dag", run_id_of("dag", ""), JOBS)}
    inputs, outputs = [f"shard{step}in"], [f"shard{step}out"]
    return _event("dag.task", "COMPLETE", step, inputs, outputs, step, run_facets=parent)


def never_completes(step):
    return _event("open", "START", step, ["open_in"], [f"open{step}out"], step)


def always_fails(step):
    return _event("failing", "FAIL", step, ["failing_in"], ["failing_out"], step)


def generic_job(step):
    """Unrelated work under one job's name."""
    return _event("spark_sql", "COMPLETE", step, [f"source{step}x"], [f"table{step}x"], step)


def hub(step):
    """Each step is a new job that reads the same table."""
    return _event(f"reader{step:x}x", "COMPLETE", step, ["hub"], [f"mart{step}x"])


HISTORIES = {
    history.__name__: history
    for history in (long_stream, mapped_tasks, never_completes, always_fails, generic_job, hub)
}


def big_event(outputs):
    """About 1.5 kB for each output."""
    return _event("big", "COMPLETE", 0, ["big_in"], [f"{f'big{n}':x<1500}" for n in range(outputs)])


def wide_column(sources):
    """The old style of column lineage has one text for all the sources of a column."""
    column = {
        "inputFields": [_WIDE_SOURCE | {"field": str(number)} for number in range(sources)],
        "transformationType": "T" * 1000,
        "transformationDescription": "d" * 1000,
    }
    lineage = facet("ColumnLineageDataset", fields={"c": column})
    output = dataset("wide_out", TABLES, columnLineage=lineage)
    return _event("wide", "COMPLETE", 0, [], []) | {"outputs": [output]}


def wide_relation_id():
    """The relation that holds the column mappings of `wide_column`."""
    source = asset_key("dataset", _WIDE_SOURCE["namespace"], _WIDE_SOURCE["name"])
    return public_id("relation", relation_key("feeds", source, asset_key("dataset", TABLES, "wide_out")))


@dataclass(frozen=True)
class Load:
    """One job's events, and what the graph holds once they are wholly in it."""

    events: list[dict]
    job: str
    tables: int  # in TABLES; the job has one current relation with each
    mappings: int = 0


LOADS = {
    "long_stream": lambda size: Load([long_stream(step) for step in range(size)], "sink", size + 1),
    "big_event": lambda size: Load([big_event(size)], "big", size + 1),
    "wide_column": lambda size: Load([wide_column(size)], "wide", 1, mappings=size),
}

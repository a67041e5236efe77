"""Plays the sample's jobs over the days before a given one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from uuid import NAMESPACE_URL, uuid5

from wakeline_tools.sample import stock
from wakeline_tools.sample.facets import facet, input_json, job_identity, job_json, output_json, producer_of
from wakeline_tools.sample.habits import as_really_sent
from wakeline_tools.sample.jobs import FAILING_TASK, FAILURE, LAKE_DAG, MARTS_DAG, SESSION_STREAM
from wakeline_tools.sample.model import Job, Json

DAYS = 3

_SCHEMA_URL = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"
_HANDOVER = timedelta(seconds=8)
_LAST_NIGHTS_FAILURES = {
    FAILING_TASK: FAILURE,
    MARTS_DAG: f"Task {FAILING_TASK.name} failed.",
    **stock.FAILURES,
}


@dataclass(frozen=True)
class _Run:
    job: Job
    day: int
    started_at: datetime
    parent: "_Run | None" = None

    @property
    def run_id(self) -> str:
        return str(
            uuid5(NAMESPACE_URL, f"https://fernway.example/{self.job.name}/{self.day}/{self.started_at}")
        )

    @property
    def root(self) -> "_Run":
        return self.parent.root if self.parent else self


def sample_messages(today: date) -> list[bytes]:
    """The same bytes for the same day, and every time is before it."""
    first_midnight = datetime.combine(today - timedelta(days=DAYS), time(), UTC)
    stream = _Run(SESSION_STREAM, 0, first_midnight + timedelta(minutes=20))
    events = [_event(stream, "START", stream.started_at)]
    for day in range(DAYS):
        midnight = first_midnight + timedelta(days=day)
        events += _events_of(_Run(LAKE_DAG, day, midnight + timedelta(hours=1)))
        events += _events_of(_Run(stock.STOCK_DAG, day, midnight + timedelta(hours=3)))
        events += _events_of(_Run(MARTS_DAG, day, midnight + timedelta(hours=4)))
        events.append(_event(stream, "RUNNING", midnight + timedelta(hours=12)))
    return [*map(_encoded, events), *_broken_messages(first_midnight + timedelta(days=DAYS - 1, hours=9))]


def _events_of(run: _Run) -> Iterator[Json]:
    night = run.started_at.date()
    yield from as_really_sent(run.job, _event(run, "START", run.started_at), night)
    clock = run.started_at + _HANDOVER
    for child in run.job.children:
        events = list(_events_of(_Run(child, run.day, clock, run)))
        yield from events
        clock = datetime.fromisoformat(events[-1]["eventTime"]) + _HANDOVER
    if not run.job.children:
        # The run id gives each run a length of its own without randomness.
        clock += timedelta(minutes=run.job.minutes, seconds=int(run.run_id[:2], 16) // 2)
    fails = run.day == DAYS - 1 and run.job in _LAST_NIGHTS_FAILURES
    ending = _failure(run, clock) if fails else _event(run, "COMPLETE", clock)
    yield from as_really_sent(run.job, ending, night)


def _failure(run: _Run, at: datetime) -> Json:
    event = _event(run, "FAIL", at)
    message = _LAST_NIGHTS_FAILURES[run.job]
    language = "java" if run.job.engine == "spark" else "python"
    event["run"]["facets"]["errorMessage"] = facet(
        run.job.engine, "ErrorMessageRunFacet", message=message, programmingLanguage=language
    )
    return event


def _event(run: _Run, event_type: str, at: datetime) -> Json:
    job, measured = run.job, event_type == "COMPLETE"
    inputs = [table for output in job.outputs for table in output.inputs]
    return {
        "eventType": event_type,
        "eventTime": _time_text(at),
        "producer": producer_of(job.engine),
        "schemaURL": _SCHEMA_URL,
        "run": {"runId": run.run_id, "facets": _run_facets(run)},
        "job": job_json(job),
        "inputs": [input_json(job.engine, table, run.day, measured=measured) for table in inputs],
        "outputs": [output_json(job.engine, table, run.day, measured=measured) for table in job.outputs],
    }


def _run_facets(run: _Run) -> Json:
    engine = run.job.engine
    facets = {}
    if engine == "airflow":
        scheduled = _time_text(run.root.started_at)
        facets["nominalTime"] = facet(engine, "NominalTimeRunFacet", nominalStartTime=scheduled)
    if run.parent:
        facets["parent"] = facet(
            engine, "ParentRunFacet", **_reference(run.parent), root=_reference(run.root)
        )
    return facets


def _reference(run: _Run) -> Json:
    return {"run": {"runId": run.run_id}, "job": job_identity(run.job)}


def _broken_messages(at: datetime) -> list[bytes]:
    """Three tries at a task by hand, each reported wrongly. Adding /job/namespace mends the first."""
    task = LAKE_DAG.children[2]
    times = [at + timedelta(minutes=minutes) for minutes in (0, 10, 20)]
    no_namespace, unknown_type, cut_short = (
        _event(_Run(task, DAYS - 1, when), "COMPLETE", when) for when in times
    )
    del no_namespace["job"]["namespace"]
    unknown_type["eventType"] = "SUCCESS"
    return [_encoded(no_namespace), _encoded(unknown_type), _encoded(cut_short)[:300]]


def _time_text(at: datetime) -> str:
    return at.strftime("%Y-%m-%dT%H:%M:%SZ")


def _encoded(event: Json) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode()

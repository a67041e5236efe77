"""Plays the sample's jobs over the days before a given one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from uuid import NAMESPACE_URL, uuid5

from wakeline_tools.sample import stock
from wakeline_tools.sample.facets import facet, input_json, job_identity, job_json, output_json, producer_of
from wakeline_tools.sample.habits import as_really_sent
from wakeline_tools.sample.jobs import CARRIER_DAG, FAILING_TASK, FAILURE, LAKE_DAG, MARTS_DAG, SESSION_STREAM
from wakeline_tools.sample.model import FIRST_DAY, LAST_DAY, Job, Json

_SCHEMA_URL = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"
_HANDOVER = timedelta(seconds=8)
# Late in the evening, so that yesterday's tables are fresh all of today.
_SCHEDULE = (
    (CARRIER_DAG, time(21, 30)),
    (LAKE_DAG, time(22)),
    (stock.STOCK_DAG, time(23)),
    (MARTS_DAG, time(23, 20)),
)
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
        """The same for a sample loaded on a later day, so that no night gets its runs twice."""
        outputs = ",".join(table.name for table in self.job.outputs)  # tells a mapped task's runs apart
        url = f"https://fernway.example/{self.job.name}/{outputs}/{self.root.started_at}"
        return str(uuid5(NAMESPACE_URL, url))

    @property
    def root(self) -> "_Run":
        return self.parent.root if self.parent else self


def sample_messages(today: date) -> list[bytes]:
    """The same bytes for the same day, and every time is before it."""

    def at(day: int, hour: time) -> datetime:
        return datetime.combine(today + timedelta(days=day), hour, UTC)

    stream = _Run(SESSION_STREAM, FIRST_DAY, at(FIRST_DAY, time(0, 20)))
    events = [_event(stream, "START", stream.started_at)]
    for day in range(FIRST_DAY, 0):
        for dag, hour in _SCHEDULE:
            if day in dag.days:
                events += _events_of(_Run(dag, day, at(day, hour)))
        events.append(_event(stream, "RUNNING", at(day, time(23, 55))))
    return [*map(_encoded, events), *_broken_messages(at(LAST_DAY, time(9)))]


def _events_of(run: _Run) -> Iterator[Json]:
    night = run.started_at.date()
    yield from as_really_sent(run.job, _event(run, "START", run.started_at), night)
    clock = run.started_at + _HANDOVER
    for child in (each for each in run.job.children if run.day in each.days):
        events = list(_events_of(_Run(child, run.day, clock, run)))
        yield from events
        clock = datetime.fromisoformat(events[-1]["eventTime"]) + _HANDOVER
    if not run.job.children:
        # The run id makes each run up to a tenth longer, without randomness.
        seconds = 60 * run.job.minutes_on(run.day) + 10
        clock += timedelta(seconds=seconds + seconds * int(run.run_id[:2], 16) // 2_560)
    fails = run.day == LAST_DAY and run.job in _LAST_NIGHTS_FAILURES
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
        "job": job_json(job, run.day),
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
        _event(_Run(task, LAST_DAY, when), "COMPLETE", when) for when in times
    )
    del no_namespace["job"]["namespace"]
    unknown_type["eventType"] = "SUCCESS"
    return [_encoded(no_namespace), _encoded(unknown_type), _encoded(cut_short)[:300]]


def _time_text(at: datetime) -> str:
    return at.strftime("%Y-%m-%dT%H:%M:%SZ")


def _encoded(event: Json) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode()

"""Whether an asset can be trusted, and why not."""

import asyncio

from aiohttp import web

from wakeline_api.native.answer_runs import answer_runs, run_records
from wakeline_api.native.answering import answer_asset, asked_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import FOLDS, GRAPH_CACHE, Route, json_reply
from wakeline_lineage.answers.durations import summarise
from wakeline_lineage.answers.health import DatasetStatus
from wakeline_lineage.answers.retries import ended_at
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.causes import CauseRecord, Causes
from wakeline_schemas.answers.common import AnswerRun, Caveat
from wakeline_schemas.answers.health import DatasetHealth, DataTestRecord, HealthQuery, JobHealth, RecentRun
from wakeline_schemas.ids import Key
from wakeline_schemas.times import SECOND, format_optional_time, format_time, time_of
from wakeline_service.answers import caveats
from wakeline_service.answers.causes import explain
from wakeline_service.answers.health import examine, runs_of_events
from wakeline_service.answers.held_back import held_back
from wakeline_service.answers.job_health import job_status
from wakeline_service.answers.recent_changes import recent_rows
from wakeline_service.answers.writes import WrittenDataset
from wakeline_store import clock
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS, Window


@Route("GET", f"{PREFIX}/assets/{{id}}/health", "browse", DatasetHealth | JobHealth)
async def get_health(request: web.Request, query: HealthQuery) -> web.Response:
    """Whether a dataset can be trusted now, or how a job's recent runs went."""
    generation = await request.app[FOLDS].folded()
    asset, (now, known) = await asked_asset(request, generation, query), _moment(query)
    health, general = await asyncio.gather(
        _of_job(generation, asset, known)
        if asset.type == "job"
        else _of_dataset(generation, asset, now, known),
        caveats.of_the_graph(generation),
    )
    health["caveats"] += general
    return json_reply(health)


@Route("GET", f"{PREFIX}/assets/{{id}}/causes", "browse", Causes)
async def get_causes(request: web.Request, query: HealthQuery) -> web.Response:
    """What is wrong with an asset or upstream of it, with the likeliest origin first."""
    generation, cache = await request.app[GRAPH_CACHE].up_to_date()
    asset, (now, known) = await asked_asset(request, generation, query), _moment(query)
    found = await explain(generation, cache, asset, now, known)
    runs = await answer_runs(generation, (cause.fault.run for cause in found.causes), known)
    causes = [
        CauseRecord(
            kind=fault.kind,
            asset=answer_asset(touched),
            depth=depth,
            at=format_time(fault.at),
            run=_among(runs, fault.run),
            message=fault.message,
        )
        for touched, depth, fault in found.causes
    ]
    return json_reply(Causes(asset=answer_asset(asset), causes=causes, caveats=found.caveats))


def _moment(query: HealthQuery) -> tuple[int, Window]:
    return (clock.now(), ALWAYS) if query.as_of is None else (query.as_of, Window(end=query.as_of + 1))


def _among(records: dict[Key, AnswerRun], run: Run | None) -> AnswerRun | None:
    return records.get(run.key) if run else None


async def _of_dataset(generation: Generation, asset: AssetState, now: int, known: Window) -> DatasetHealth:
    found = await examine(generation, [asset.key], now, known)
    dataset = found[0] if found else WrittenDataset(DatasetStatus([asset]))  # it appeared after `asOf`
    status, freshness = dataset.status, dataset.status.freshness
    testing = await runs_of_events(generation, (test.order for test in status.tests), known)
    writers = [status.last_attempt.main_asset] if status.last_attempt and not status.is_gone else []
    runs, (rows, drop), held = await asyncio.gather(
        answer_runs(generation, [status.last_write, status.last_attempt, *testing.values()], known),
        recent_rows(generation, dataset, known),
        held_back(generation, writers, known),
    )
    notes = list(caveats.of_dataset(status, now))
    notes += [Caveat(kind="volumeDrop", message=drop.message)] if drop else []
    notes += (Caveat(kind="heldBack", message=faults[0].message) for faults in held.values())
    tests = [
        DataTestRecord(
            name=test.name or test.assertion,
            column=test.column,
            success=test.success,
            severity=test.severity,
            at=format_time(time_of(test.order)),
            run=_among(runs, testing.get(test.order)),
        )
        for test in status.tests
    ]
    return {
        "asset": answer_asset(asset) | {"owners": answer_asset(status.shown)["owners"]},
        "state": status.state,
        "lastWrite": _among(runs, status.last_write),
        "lastAttempt": _among(runs, status.last_attempt),
        "freshness": {
            "state": freshness.state,
            "expectedEverySeconds": None if freshness.every is None else round(freshness.every / SECOND),
            "dueAt": format_optional_time(freshness.due_at),
        },
        "tests": tests,
        "rows": [{"at": format_time(at), "rowCount": count} for at, count in rows],
        "caveats": notes,
    }


async def _of_job(generation: Generation, job: AssetState, known: Window) -> JobHealth:
    status = await job_status(generation, job, known)
    latest, records = await asyncio.gather(
        answer_runs(generation, status.runs[:1], known),
        run_records(generation, [(run, job) for run in status.runs], known),
    )
    recent = [
        RecentRun(
            id=record["id"],
            at=format_time(ended_at(run)),
            state=record["state"],
            durationMs=record["durationMs"],
            failedChildren=record["failedChildren"],
        )
        for run, record in zip(status.runs, records, strict=True)
    ]
    durations = (run["durationMs"] for run in recent if run["state"] == "COMPLETE")
    health: JobHealth = {
        "asset": answer_asset(job),
        "state": status.state,
        "latestRun": next(iter(latest.values()), None),
        "runs": len(recent),
        "failed": sum(run["state"] in ("FAIL", "ABORT") or run["failedChildren"] > 0 for run in recent),
        "duration": summarise([each for each in durations if each is not None]),
        "recent": recent,
        "caveats": [],
    }
    health["caveats"] += caveats.of_job(health)
    if status.faults and status.faults[0].run is not status.runs[0]:
        health["caveats"].append({"kind": "otherRun", "message": status.faults[0].message})
    return health

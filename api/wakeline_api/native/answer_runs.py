"""Runs as the records of the API, many at once."""

import asyncio
from collections.abc import Iterable

from wakeline_api.native.rendering import run_summary_record
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import AnswerRun
from wakeline_schemas.ids import Key, public_id
from wakeline_schemas.records import RunRecord
from wakeline_service.answers.run_facts import facts_of
from wakeline_service.queries.run_status import RunStatus, statuses_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS, Window


async def answer_runs(
    generation: Generation, runs: Iterable[Run | None], known: Window = ALWAYS
) -> dict[Key, AnswerRun]:
    """By run key. The runs must be cut to `known` already. A JobEvent, which is no run, is left out."""
    real = list({run.key: run for run in runs if run and run.run_id is not None}.values())
    if not real:
        return {}
    jobs, statuses, facts = await asyncio.gather(
        generation.assets.summaries({run.main_asset for run in real}),
        statuses_of(generation, filter(None, map(Run.summary, real)), known),
        facts_of(generation, real, ["error"]),
    )
    return {
        run.key: {**_record(run, jobs[run.main_asset], statuses[run.key]), "error": facts[run.key].error}
        for run in real
        if run.main_asset in jobs
    }


async def run_records(
    generation: Generation, runs: list[tuple[Run, AssetState]], known: Window = ALWAYS
) -> list[RunRecord]:
    statuses = await statuses_of(generation, filter(None, (run.summary() for run, _ in runs)), known)
    return [_record(run, job, statuses[run.key]) for run, job in runs]


def _record(run: Run, job: AssetState, status: RunStatus) -> RunRecord:
    summary = run.summary()
    assert summary is not None
    return {
        **run_summary_record(summary, status),
        "job": public_id("asset", job.key),
        "jobNamespace": job.namespace,
        "jobName": job.name,
        "parentRunId": run.parent_run_id,
        "rootRunId": run.parent.root_run_id if run.parent else None,
    }

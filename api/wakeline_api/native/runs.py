"""Runs of jobs."""

import asyncio
from typing import Any

from aiohttp import web

from wakeline_api.errors import ApiError, invalid, not_found, or_not_found
from wakeline_api.native.answer_runs import run_records
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_api.withholding import facets_for
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key, public_id
from wakeline_schemas.problems import Problem
from wakeline_schemas.queries import Moment, RunQuery
from wakeline_schemas.records import RunDetail, RunPage
from wakeline_schemas.times import format_time, time_of
from wakeline_service.answers.run_facts import error_in, facts_of
from wakeline_service.queries import runs as run_queries
from wakeline_service.queries.past import known_by
from wakeline_service.queries.runs import UsedDataset
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


@Route("GET", f"{PREFIX}/runs", "browse", RunPage)
async def list_runs(request: web.Request, query: RunQuery) -> web.Response:
    """Runs, newest first. `from` and `to` bound the time of a run's first event."""
    generation = await request.app[FOLDS].folded()
    total, found = await run_queries.search(generation, query)
    records = await run_records(generation, found, known_by(query))
    return json_reply(RunPage(**page_of(query, total), runs=records))


@Route("GET", f"{PREFIX}/runs/{{id}}", "browse", RunDetail)
async def get_run(request: web.Request, query: Moment) -> web.Response:
    """One run, with its own and its descendants' datasets, its merged facets, error and SQL.

    Its `runId` serves in place of its id, if only one job uses it.
    """
    events, generation = request.app[STORE].events, await request.app[FOLDS].folded()
    known = known_by(query)
    found = await asked_run(request, generation, known)
    run = or_not_found(await run_queries.describe(events, generation, found, known), "run")
    (record,), facts = await asyncio.gather(
        run_records(generation, [(run.run, run.job)], known), facts_of(generation, [run.run], ["sql"])
    )
    return json_reply(
        {
            **record,
            "inputs": _datasets(request, run.inputs, "inputFacets"),
            "outputs": _datasets(request, run.outputs, "outputFacets"),
            "facets": facets_for(request, dict(sorted(run.facets.items()))),
            "error": error_in(run.facets),
            "sql": facts[found.key].sql,
        }
    )


async def asked_run(request: web.Request, generation: Generation, known: Window) -> Run:
    """The run in the path, made of the events that count."""
    found = await find_run(generation, request.match_info["id"], "id")
    if run := await run_queries.whole_as_known(generation, found, known):
        return run
    raise ApiError(404, f"This run was first seen at {format_time(time_of(found.first))}, after asOf.")


async def find_run(generation: Generation, text: str, parameter: str) -> Run:
    runs = await generation.runs.identified_by(text)
    if len(runs) > 1:
        raise invalid([Problem(parameter, "is the runId of several jobs; give a run's id from /runs?runId=")])
    if not runs:
        raise not_found("run")
    return runs[0]


def _datasets(request: web.Request, used: dict[Key, UsedDataset], facets_key: str) -> list[dict[str, Any]]:
    return [
        {
            "id": public_id("asset", d.event_asset.key),
            "namespace": d.event_asset.namespace,
            "name": d.event_asset.name,
        }
        | ({} if d.partition is None else {"partition": d.partition})
        | {facets_key: facets_for(request, d.facets)}
        for d in sorted(used.values(), key=lambda d: (d.event_asset.namespace, d.event_asset.name))
    ]

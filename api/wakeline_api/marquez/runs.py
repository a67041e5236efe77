"""Runs, their facets, and the runs upstream of one."""

from typing import Annotated, Any

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.names import find_run, job_in, job_name, uuid_of
from wakeline_api.marquez.parameters import Depth, Paged, Text, one_of
from wakeline_api.marquez.paths import API, JOB, RUN
from wakeline_api.marquez.records import MarquezRun, MarquezVersionRef, RunStateName
from wakeline_api.routing import STORE, Route
from wakeline_schemas.queries import Query
from wakeline_schemas.times import format_optional_time
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.runs import FullRun, brief_runs, full_runs
from wakeline_service.answers.run_upstream import Reader, upstream_of_run
from wakeline_store.graph.run_lists import RunLists


class FacetsQuery(Query):
    type: Annotated[str, one_of("RUN", "JOB", "DATASET")]


class UpstreamQuery(Query):
    run_id: Text
    depth: Depth = 20


class MarquezRuns(TypedDict):
    runs: list[MarquezRun]
    totalCount: int


class MarquezRunFacets(TypedDict):
    runId: str
    facets: dict[str, Any]


class MarquezUpstreamJob(TypedDict):
    namespace: str
    name: str
    version: str | None


class MarquezRunSummary(TypedDict):
    id: str
    start: str | None
    end: str | None
    status: RunStateName


class MarquezUpstreamInput(MarquezVersionRef):
    producedByRunId: str | None


class MarquezUpstreamRun(TypedDict):
    job: MarquezUpstreamJob
    run: MarquezRunSummary
    inputs: list[MarquezUpstreamInput]


class MarquezUpstream(TypedDict):
    runs: list[MarquezUpstreamRun]


@Route("GET", f"{JOB}/runs", "browse", MarquezRuns)
@answering
async def list_runs(request: web.Request, reading: Reading, query: Paged) -> MarquezRuns:
    """A job's runs, the last to start first."""
    job = await job_in(request, reading)
    total, page = await RunLists(reading.generation).of_job(job.key, query.offset, query.limit)
    runs = await full_runs(reading, page)
    return {"runs": [rendering.run_record(request, each) for each in runs.values()], "totalCount": total}


@Route("GET", RUN, "browse", MarquezRun)
@answering
async def get_run(request: web.Request, reading: Reading) -> MarquezRun:
    """One run."""
    return rendering.run_record(request, await _run_in(request, reading, with_job_facets=False))


@Route("GET", f"{RUN}/facets", "read", MarquezRunFacets)
@answering
async def get_run_facets(request: web.Request, reading: Reading, query: FacetsQuery) -> MarquezRunFacets:
    """A run's facets, or the job facets that came with it. There are none of the type `dataset`."""
    full = await _run_in(request, reading, with_job_facets=query.type == "JOB")
    facets = {"RUN": full.facets, "JOB": full.asset_facets.get(full.run.main_asset, {}), "DATASET": {}}
    return {
        "runId": rendering.id_of_run(full),
        "facets": rendering.facets_record(request, facets[query.type]),
    }


@Route("GET", f"{API}/runlineage/upstream", "browse", MarquezUpstream)
@answering
async def get_upstream_runs(request: web.Request, reading: Reading, query: UpstreamQuery) -> MarquezUpstream:
    """The runs that wrote what a run read, and so on upstream. The run itself comes first."""
    start, generation = await find_run(reading, query.run_id), reading.generation
    found = await upstream_of_run(request.app[STORE].events, generation, start, query.depth)
    reading.is_cut |= found.is_truncated
    keys = {key for each in found.readers for key in (each.run.key, *(run for _, run in each.inputs)) if key}
    runs = await brief_runs(reading, (await generation.runs.load(keys)).values())
    entries = [(each.depth, _upstream_run(each, runs)) for each in found.readers if each.run.key in runs]
    entries.sort(key=lambda each: (each[0], each[1]["job"]["name"], each[1]["run"]["id"]))
    return {"runs": [entry for _, entry in entries]}


async def _run_in(request: web.Request, reading: Reading, *, with_job_facets: bool) -> FullRun:
    run = await find_run(reading, request.match_info["id"])
    for full in (await full_runs(reading, [run], about={run.main_asset} if with_job_facets else ())).values():
        return full
    raise missing("Run", request.match_info["id"])


def _upstream_run(reader: Reader, runs: dict[bytes, FullRun]) -> MarquezUpstreamRun:
    full = runs[reader.run.key]
    ending, version = full.run.ending, full.job_version
    return {
        "job": {
            "namespace": full.descent[-1].namespace,
            "name": job_name(full.descent),
            "version": uuid_of(version) if version else None,
        },
        "run": {
            "id": rendering.id_of_run(full),
            "start": format_optional_time(full.started),
            "end": format_optional_time(ending.time if ending else None),
            "status": rendering.STATES[full.run.state],
        },
        "inputs": [
            {
                "namespace": dataset.namespace,
                "name": dataset.name,
                "version": rendering.version_uuid(dataset.key, writer),
                "producedByRunId": rendering.id_of_run(runs[writer]) if writer in runs else None,
            }
            for dataset, writer in sorted(reader.inputs, key=lambda each: (each[0].namespace, each[0].name))
        ],
    }

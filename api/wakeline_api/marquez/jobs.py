"""Jobs and their versions."""

from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from wakeline_api.marquez import rendering
from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.names import job_in, key_of, uuid_of
from wakeline_api.marquez.parameters import Paged, one_of
from wakeline_api.marquez.paths import API, JOB, NAMESPACE
from wakeline_api.marquez.records import MarquezJob, MarquezJobVersion
from wakeline_api.routing import Route
from wakeline_service.answers.inventory.jobs import (
    FullJob,
    JobVersion,
    complete_versions,
    full_jobs,
    job_versions,
)
from wakeline_service.answers.inventory.reading import Reading
from wakeline_store.graph.asset_lists import AssetChoice, AssetLists

_LATEST_RUNS = 10

_State = Annotated[str, one_of("NEW", "RUNNING", "COMPLETED", "ABORTED", "FAILED", "OTHER")]


class JobsQuery(Paged):
    last_run_states: list[_State] = Field([], description="Only jobs whose latest run is in one of these.")


class MarquezJobs(TypedDict):
    jobs: list[MarquezJob]
    totalCount: int


class MarquezJobVersions(TypedDict):
    versions: list[MarquezJobVersion]


@Route("GET", [f"{API}/jobs", f"{NAMESPACE}/jobs"], "browse", MarquezJobs)
@answering
async def list_jobs(request: web.Request, reading: Reading, query: JobsQuery) -> MarquezJobs:
    """Jobs, the last seen first."""
    states = [ours for ours, theirs in rendering.STATES.items() if theirs in query.last_run_states]
    namespace, lists = request.match_info.get("namespace"), AssetLists(reading.generation)
    choice = AssetChoice("job", namespace, latest_states=states if query.last_run_states else None)
    page = await lists.page(choice, "latest first", query.offset, query.limit)
    jobs = await full_jobs(reading, page, _LATEST_RUNS)
    return {"jobs": [_job(request, each) for each in jobs], "totalCount": await lists.count(choice)}


@Route("GET", JOB, "browse", MarquezJob)
@answering
async def get_job(request: web.Request, reading: Reading) -> MarquezJob:
    """One job, with its latest runs."""
    for full in await full_jobs(reading, [await job_in(request, reading)], _LATEST_RUNS):
        return _job(request, full)
    raise missing("Job", request.match_info["name"])


@Route("GET", f"{JOB}/versions", "browse", MarquezJobVersions)
@answering
async def list_job_versions(request: web.Request, reading: Reading, query: Paged) -> MarquezJobVersions:
    """One version for each set of inputs and outputs that the job has had, newest first."""
    job = await job_in(request, reading)
    page = await complete_versions(reading, job.key, (await job_versions(reading, job.key))[query.part])
    return {"versions": [_version(request, each) for each in page]}


@Route("GET", f"{JOB}/versions/{{version}}", "browse", MarquezJobVersion)
@answering
async def get_job_version(request: web.Request, reading: Reading) -> MarquezJobVersion:
    """One version of a job."""
    job, text = await job_in(request, reading), request.match_info["version"]
    named = [each for each in await job_versions(reading, job.key) if each.key == key_of(text)]
    for version in await complete_versions(reading, job.key, named):
        return _version(request, version)
    raise missing("Job version", text)


def _job(request: web.Request, full: FullJob) -> MarquezJob:
    return {
        **rendering.job_base(request, full, full.inputs, full.outputs),
        "latestRuns": [rendering.run_record(request, each) for each in full.runs] or None,
        "currentVersion": uuid_of(full.version) if full.version else None,
        "facets": rendering.facets_record(request, full.facets),
        "labels": [],
        "tags": [rendering.tag_name(*tag) for tag in full.asset.tags],
    }


def _version(request: web.Request, version: JobVersion) -> MarquezJobVersion:
    latest = version.latest
    ref = rendering.job_version_ref(latest, version.key)
    return {
        "id": ref,
        "name": ref["name"],
        "createdAt": rendering.when(version.first),
        "version": ref["version"],
        "namespace": ref["namespace"],
        "location": rendering.location(latest.asset_facets.get(latest.run.main_asset, {})),
        "inputs": rendering.refs(use.dataset for use in latest.inputs.values()),
        "outputs": rendering.refs(use.dataset for use in latest.outputs.values()),
        "latestRun": None if latest.run.run_id is None else rendering.run_record(request, latest),
    }

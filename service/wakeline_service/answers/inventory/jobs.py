"""Jobs with their latest runs, and their versions. A job's version is a set of inputs and outputs."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder
from wakeline_service.answers.inventory.facets import Facets
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.runs import FullRun, full_runs, with_datasets
from wakeline_store.graph.job_links import current_datasets
from wakeline_store.graph.run_lists import RunLists

_MOST_LINEAGES = 5_000


@dataclass(slots=True)
class FullJob:
    asset: AssetState
    descent: list[AssetState]  # from its root down to itself
    description: str | None
    facets: Facets
    runs: list[FullRun]  # the latest, newest first
    version: Key | None = None
    inputs: list[AssetState] = field(default_factory=list)
    outputs: list[AssetState] = field(default_factory=list)


@dataclass(slots=True)
class JobVersion:
    key: Key
    first: EventOrder
    latest: FullRun  # which may be a JobEvent


async def jobs_with_runs(
    reading: Reading, jobs: Sequence[AssetState], most_runs: int, only_facets: Set[str] | None
) -> list[FullJob]:
    """Without their version and datasets."""
    generation, keys = reading.generation, [job.key for job in jobs]
    descents = await reading.lines_of_descent(keys)
    latest = await RunLists(generation).latest_of_jobs(keys, most_runs)
    runs = await full_runs(reading, (run for own in latest.values() for run in own))
    facets = await reading.facets.read(await reading.facets.places_of(jobs, only_facets))
    structures = await generation.structures.load(key for job in jobs for key in describing(job))
    return [
        FullJob(
            job,
            descents[job.key],
            description_of(job, structures),
            facets[job.key],
            [runs[run.key] for run in latest[job.key] if run.key in runs],
        )
        for job in jobs
        if job.key in descents
    ]


async def full_jobs(reading: Reading, jobs: Sequence[AssetState], most_runs: int) -> list[FullJob]:
    """The version is that of the baseline, or else of the latest run that has one."""
    generation = reading.generation
    found = {full.asset.key: full for full in await jobs_with_runs(reading, jobs, most_runs, None)}
    stored = await generation.runs.load(job.baseline.run for job in jobs if job.baseline)
    baselines = {
        each.run.main_asset: each for each in (await with_datasets(reading, stored.values())).values()
    }
    for key, full in found.items():
        runs = [baselines[key]] if key in baselines else full.runs
        full.version = next(filter(None, (run.job_version for run in runs)), None)
    links = await current_datasets(generation.relations, list(found))
    datasets = await generation.assets.summaries({dataset for _, _, dataset in links})
    for kind, job, dataset in links:
        if dataset in datasets and not datasets[dataset].is_retired:
            (found[job].inputs if kind == "reads" else found[job].outputs).append(datasets[dataset])
    return list(found.values())


async def job_versions(reading: Reading, job: Key) -> list[JobVersion]:
    """Newest first. Their runs have only their datasets, until `complete_versions`."""
    rows = await RunLists(reading.generation).settled_lineages(job, _MOST_LINEAGES)
    reading.is_cut |= len(rows) == _MOST_LINEAGES
    runs = await with_datasets(reading, (await reading.generation.runs.load(run for _, run in rows)).values())
    versions: dict[Key, JobVersion] = {}
    for first, run in rows:  # the latest come first
        if run in runs and (key := runs[run].job_version):
            version = versions.setdefault(key, JobVersion(key, first, runs[run]))
            version.first = min(version.first, first)
    return sorted(versions.values(), key=lambda each: each.first, reverse=True)


async def complete_versions(reading: Reading, job: Key, versions: list[JobVersion]) -> list[JobVersion]:
    runs = await full_runs(reading, (each.latest.run for each in versions), about={job})
    return [JobVersion(v.key, v.first, runs[v.latest.run.key]) for v in versions if v.latest.run.key in runs]


def describing(asset: AssetState) -> list[Key]:
    """The structure that has its description, if any."""
    source = asset.live_facets().get("documentation")
    return [source.structure] if source else []


def description_of(asset: AssetState, structures: dict[Key, EventStructure]) -> str | None:
    return next(
        (structures[k].assets[asset.key].description for k in describing(asset) if k in structures), None
    )

"""The state that `job_status` gives one job, for many at once."""

from wakeline_lineage.answers.retries import deciding_runs, has_failed, is_undecided
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.ids import Key
from wakeline_service.answers.attempts import recent_runs
from wakeline_service.answers.job_health import RECENT_RUNS, JobStatus
from wakeline_service.queries.failed_runs import failed_children, failed_descendants
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS


async def job_states(generation: Generation, jobs: list[AssetState]) -> dict[Key, HealthState]:
    loaded = await generation.runs.load(job.latest_run.run for job in jobs if job.latest_run)
    runs = {run.main_asset: [run] for run in loaded.values()}
    # For a job that is running, the run before mostly tells.
    for limit in (2, RECENT_RUNS):
        running = [key for key, own in runs.items() if all(map(is_undecided, own))]
        runs |= await recent_runs(generation, running, ALWAYS, limit)
    deciding = [run for own in runs.values() for run in deciding_runs(own)]
    places = {(run.main_asset, parent) for run in deciding if (parent := run.parent_run_id)}
    siblings = await failed_children(generation, {parent for _, parent in places}, ALWAYS, runs)
    below = await failed_descendants(generation, {run.run_id or "" for run in deciding}, ALWAYS)
    failed = {run.main_asset for run in deciding if has_failed(run) or below[run.run_id or ""].count}
    failed.update(
        run.main_asset
        for parent, own in siblings.items()
        for run in own.runs
        if (run.main_asset, parent) in places
    )
    return {
        job.key: "failed" if job.key in failed else JobStatus(runs.get(job.key, [])).state for job in jobs
    }

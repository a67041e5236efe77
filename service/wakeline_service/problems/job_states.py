"""The state that `job_status` gives one job, for many at once."""

from wakeline_lineage.answers.retries import has_failed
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
    latest = {run.main_asset: run for run in loaded.values()}
    parents = {parent for run in latest.values() if (parent := run.parent_run_id)}
    siblings = await failed_children(generation, parents, ALWAYS, latest)
    below = await failed_descendants(generation, {run.run_id or "" for run in latest.values()}, ALWAYS)
    failed = {key for key, run in latest.items() if has_failed(run) or below[run.run_id or ""].count}
    failed.update(
        run.main_asset
        for parent, own in siblings.items()
        for run in own.runs
        if latest[run.main_asset].parent_run_id == parent
    )
    states: dict[Key, HealthState] = {
        job.key: JobStatus([latest[job.key]]).state if job.key in latest else "unknown" for job in jobs
    }
    # For a job that is running, the run before mostly tells.
    for limit in (2, RECENT_RUNS):
        if running := [key for key in latest if states[key] == "unknown" and key not in failed]:
            for key, runs in (await recent_runs(generation, running, ALWAYS, limit)).items():
                states[key] = JobStatus(runs).state
    return states | dict.fromkeys(failed, "failed")

"""How a job's recent runs went."""

from dataclasses import dataclass, field

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.health import Fault
from wakeline_lineage.answers.retries import deciding_runs, ended_at, has_failed
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.health import HealthState
from wakeline_service.answers.attempts import recent_runs
from wakeline_service.answers.health import jobs_and_errors
from wakeline_service.queries.failed_runs import failed_children, failed_descendants
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

RECENT_RUNS = 50
_MOST_FAULTS = 100


@dataclass(slots=True)
class JobStatus:
    runs: list[Run]  # newest first
    faults: list[Fault] = field(default_factory=list)  # of its deciding runs, and those beside and below
    unlisted_faults: int = 0

    @property
    def state(self) -> HealthState:
        if self.faults or self.unlisted_faults:
            return "failed"
        return "ok" if any(run.ending or run.streaming for run in self.runs) else "unknown"


async def job_status(generation: Generation, job: AssetState, known: Window) -> JobStatus:
    status = JobStatus((await recent_runs(generation, [job.key], known, RECENT_RUNS))[job.key])
    if not status.runs:
        return status
    deciding = deciding_runs(status.runs)
    failed = {run.key: run for run in deciding if has_failed(run)}
    parents = {parent for run in deciding if (parent := run.parent_run_id)}
    for siblings in (await failed_children(generation, parents, known, {job.key})).values():
        failed |= {run.key: run for run in siblings.runs}
    for below in (
        await failed_descendants(generation, {run.run_id or "" for run in deciding}, known)
    ).values():
        failed |= {run.key: run for run in below.runs}
        status.unlisted_faults += below.unread
    listed = sorted(failed.values(), key=lambda run: (ended_at(run), run.key))[:_MOST_FAULTS]
    status.unlisted_faults += len(failed) - len(listed)
    told = await jobs_and_errors(generation, listed)
    for run in listed:
        name, error = told[run.key]
        is_own = run.main_asset == job.key
        message = (
            messages.failed_job(name, run, error) if is_own else messages.failed_child(job.name, name, error)
        )
        status.faults.append(Fault("failedRun", ended_at(run), run, message))
    return status

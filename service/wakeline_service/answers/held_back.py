"""The tasks that did not run because a task before them failed. Airflow sends no event for those."""

from collections import defaultdict
from collections.abc import Iterable

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.health import Fault
from wakeline_lineage.answers.retries import ended_at
from wakeline_lineage.rules.run import Run
from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key
from wakeline_service.answers.attempts import recent_runs
from wakeline_service.answers.health import jobs_and_errors
from wakeline_service.queries.failed_runs import failed_children
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.task_order import tasks_before
from wakeline_store.mongo.window import Window


async def held_back(generation: Generation, jobs: Iterable[Key], known: Window) -> dict[Key, list[Fault]]:
    asked, before = set(jobs), defaultdict[Key, set[Key]](set)
    for level in (levels := Levels(asked)):
        links = await tasks_before(generation.relations, level, known.end)
        for earlier, later in links:
            before[later].add(earlier)
        levels.go_to(earlier for earlier, _ in links)
    if not before:
        return {}
    tasks = set(before).union(*before.values())
    latest = {job: runs[0] for job, runs in (await recent_runs(generation, tasks, known, 1)).items() if runs}
    failures = await _failures(generation, latest, known)
    blocking = {job: _blocking(job, before, latest, failures) for job in asked} if failures else {}
    told = await jobs_and_errors(generation, [run for runs in blocking.values() for run in runs])
    return {
        key: [
            Fault("failedRun", ended_at(run), run, messages.held_back(job.name, *told[run.key]))
            for run in blocking[key]
        ]
        for key, job in (await generation.assets.summaries(key for key in blocking if blocking[key])).items()
    }


async def _failures(generation: Generation, latest: dict[Key, Run], known: Window) -> dict[Key, Run]:
    """Of each task's latest run and its siblings, the last failure that was not made good."""
    parents = {parent for run in latest.values() if (parent := run.parent_run_id)}
    failed = [run for run in latest.values() if run.state == "FAIL"]
    for parent, own in (await failed_children(generation, parents, known, latest)).items():
        failed += (run for run in own.runs if latest[run.main_asset].parent_run_id == parent)
    return {run.main_asset: run for run in sorted(failed, key=lambda run: run.last)}


def _blocking(
    job: Key, before: dict[Key, set[Key]], latest: dict[Key, Run], failures: dict[Key, Run]
) -> list[Run]:
    """Going back through the tasks that have not run since this one did."""
    own = latest.get(job)
    found, seen, waiting = [], {job}, [job]
    while waiting:
        for task in before.get(waiting.pop(), set()) - seen:
            seen.add(task)
            run = latest.get(task)
            is_same_pipeline = run and own and own.parent_run_id and run.parent_run_id == own.parent_run_id
            if run is None or is_same_pipeline or (own and run.last < own.last):
                waiting.append(task)
            elif task in failures:
                found.append(failures[task])
    return found

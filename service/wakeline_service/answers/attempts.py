"""The last write of many datasets, and the last attempt at one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from wakeline_lineage.answers.health import unnamed_failure
from wakeline_lineage.answers.retries import has_failed, is_undecided, outputs_of
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.answers.writes import WrittenDataset
from wakeline_service.queries.failed_runs import failed_siblings
from wakeline_service.queries.past_runs import cut_to
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.recent_runs import RecentRuns
from wakeline_store.graph.writing_lineages import WritingLineage
from wakeline_store.mongo.window import Window

_LATER_RUNS = 50


async def add_attempts(generation: Generation, datasets: list[WrittenDataset], known: Window) -> None:
    datasets = [each for each in datasets if each.lineages]
    if not datasets:
        return
    jobs = {row.job for each in datasets for row in each.lineages}
    candidates = await (
        _latest(generation, datasets) if known.end is None else _latest_at(generation, datasets, jobs, known)
    )
    for dataset, runs in candidates.items():
        completed = (run for run in runs if run.state == "COMPLETE")
        dataset.status.last_write = max(completed, key=Run.writer_rank, default=None)
        dataset.status.last_attempt = max(runs, key=lambda run: run.last, default=None)
    await _put_failures_first(generation, candidates, jobs, known)


async def _put_failures_first(
    generation: Generation, candidates: dict[WrittenDataset, list[Run]], jobs: set[Key], known: Window
) -> None:
    """A failure that nothing has made good takes the place of the last attempt."""
    attempts = {each: run for each in candidates if (run := each.status.last_attempt)}
    # An attempt that has not ended hides nothing, so the runs before it are judged too.
    undecided = {each: candidates[each] for each, run in attempts.items() if is_undecided(run)}
    decided = await _last_decided(generation, undecided, known)
    judged = [*attempts.items(), *decided.items()]
    runs = [run for _, run in judged]
    later, siblings = await asyncio.gather(
        _later_runs(generation, runs, known), failed_siblings(generation, runs, jobs, known)
    )
    failed = defaultdict[WrittenDataset, list[Run]](list)
    for dataset, run in judged:
        failed[dataset] += (
            each for key in dataset.keys for each in siblings.get((run.parent_run_id, key), ())
        )
        failed[dataset] += filter(None, [unnamed_failure(run, later.get(run.main_asset, []))])
        failed[dataset] += [run] if has_failed(run) else []
    for dataset, attempt in attempts.items():
        if failure := max(failed[dataset], key=lambda run: run.last, default=None):
            dataset.status.last_attempt = failure
            dataset.status.retry = attempt if is_undecided(attempt) else None


async def _last_decided(
    generation: Generation, candidates: dict[WrittenDataset, list[Run]], known: Window
) -> dict[WrittenDataset, Run]:
    spans = {each: each.span(known.end, _LATER_RUNS) for each in candidates}
    found = await RecentRuns(generation).not_completed(spans.values())
    ended = {
        each: [run for run in (*candidates[each], *found[span]) if run.ending] for each, span in spans.items()
    }
    return {each: max(runs, key=lambda run: run.last) for each, runs in ended.items() if runs}


async def recent_runs(
    generation: Generation, jobs: Iterable[Key], known: Window, limit: int
) -> dict[Key, list[Run]]:
    """Each job's, newest first."""
    found = await RecentRuns(generation).of_jobs(jobs, known.end, limit)
    for run in await _under_way(generation, found, known, whole=False):
        found[run.main_asset].append(run)
    return {job: sorted(runs, key=lambda run: run.last, reverse=True)[:limit] for job, runs in found.items()}


async def _latest(generation: Generation, datasets: list[WrittenDataset]) -> dict[WrittenDataset, list[Run]]:
    """A lineage names its latest run and its latest completed one."""
    keys = {each: _named_runs(each.lineages) for each in datasets}
    runs = await generation.runs.load(set().union(*keys.values()))
    return {each: [runs[key] for key in own if key in runs] for each, own in keys.items()}


def _named_runs(lineages: list[WritingLineage]) -> set[Key]:
    latest, best = max(lineages, key=lambda row: row.last or b""), max(lineages, key=lambda row: row.rank)
    return {latest.last_run, best.best_run, *(row.last_run for row in lineages if row.last is None)}


async def _latest_at(
    generation: Generation, datasets: list[WrittenDataset], jobs: set[Key], known: Window
) -> dict[WrittenDataset, list[Run]]:
    assert known.end is not None
    spans = {each: each.span(known.end, 1) for each in datasets}
    completed = await RecentRuns(generation).completed(spans.values())
    lineages = sorted({key for span in spans.values() for key in span.lineages})
    latest = {run.lineage: run for run in await generation.runs.latest_of_lineages(lineages, known.end)}
    under_way = await _under_way(generation, jobs, known, whole=True)
    structures = await generation.structures.load({key for run in under_way for key in run.data_flow})
    outputs = [(run, outputs_of(run, structures)) for run in under_way]
    return {
        each: [
            *(run for run in completed[span] if known.holds(time_of(run.last))),
            *(latest[key] for key in span.lineages if key in latest),
            *(run for run, written in outputs if not written.isdisjoint(each.keys)),
        ]
        for each, span in spans.items()
    }


async def _under_way(generation: Generation, jobs: Iterable[Key], known: Window, *, whole: bool) -> list[Run]:
    if known.end is None or not (keys := list(jobs)):
        return []
    return await cut_to(generation, await generation.runs.under_way_at(keys, known.end), known, whole=whole)


async def _later_runs(generation: Generation, attempts: Iterable[Run], known: Window) -> dict[Key, list[Run]]:
    """Of the jobs that have run since. For most, the attempt is their latest run."""
    earliest = {run.main_asset: run for run in sorted(attempts, key=lambda run: run.last, reverse=True)}
    jobs = await generation.assets.load(earliest, ["type", "namespace", "name", "latestRun"])
    went_on = [key for key, job in jobs.items() if job.latest_run and job.latest_run.run != earliest[key].key]
    return await recent_runs(generation, went_on, known, _LATER_RUNS)

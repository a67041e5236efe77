"""What other runs tell about a run. It is worked out when asked, so no order of events can leave it stale."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from wakeline_lineage.answers.retries import has_failed, outputs_of
from wakeline_lineage.rules.run import Run, RunSummary
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.queries.failed_runs import MOST_RUNS, failed_descendants, failed_siblings
from wakeline_service.queries.past_runs import as_known
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.placeholders import has_placeholders, placeholder_starts
from wakeline_store.mongo.window import ALWAYS, Window

Write = tuple[Key, Key]  # a job and a dataset


class RunStatus(NamedTuple):
    failed_children: int = 0
    is_abandoned: bool = False
    started: int | None = None  # by a placeholder's START


async def statuses_of(
    generation: Generation, runs: Iterable[RunSummary], known: Window = ALWAYS
) -> dict[Key, RunStatus]:
    wanted = list({run.run: run for run in runs}.values())
    if not wanted:
        return {}
    failed, abandoned, starts = await asyncio.gather(
        failed_descendants(generation, {run.run_id for run in wanted}, known),
        abandoned_among(generation, [run.run for run in wanted if run.ended is None], known),
        earlier_starts(generation, wanted),
    )
    return {
        run.run: RunStatus(failed[run.run_id].count, run.run in abandoned, starts.get(run.run))
        for run in wanted
    }


async def abandoned_among(generation: Generation, unended: list[Key], known: Window) -> set[Key]:
    if not unended:
        return set()
    runs = await as_known(generation, (await generation.runs.load(unended)).values(), known)
    children = {run.key: parent for run in runs if (parent := run.parent_run_id)}
    if not children:
        return set()
    found = await generation.runs.with_run_ids(set(children.values()), len(children) + MOST_RUNS)
    ended = {run.run_id for run in await as_known(generation, found, known) if run.ending}
    return {key for key, parent in children.items() if parent in ended}


async def earlier_starts(generation: Generation, runs: list[RunSummary]) -> dict[Key, int]:
    if not await has_placeholders(generation):
        return {}
    firsts = {
        key: time_of(run.first) for key, run in (await generation.runs.load(run.run for run in runs)).items()
    }
    until: dict[str, int] = {}
    for run in (run for run in runs if run.run in firsts):
        until[run.run_id] = max(firsts[run.run], until.get(run.run_id, firsts[run.run]))
    starts = await placeholder_starts(generation, until)
    return {
        run.run: starts[run.run_id]
        for run in runs
        if run.run in firsts and run.run_id in starts and starts[run.run_id] <= firsts[run.run]
    }


async def last_runs(
    generation: Generation, writes: Iterable[Write], known: Window = ALWAYS
) -> dict[Write, RunSummary]:
    """For each job and dataset, the job's latest run that names that output.

    A sibling's success does not hide a failure under the same parent run.
    """
    wanted = set(writes)
    if not wanted:
        return {}
    jobs = sorted({job for job, _ in wanted})
    # Mostly that is the job's latest run, which takes no query for each edge.
    latest = await _latest_runs(generation, jobs, known)
    written = await generation.lineages.written_by(filter(None, (run.lineage for run in latest)))
    naming = [((run.main_asset, key), run) for run in latest for key in written.get(run.lineage or b"", ())]
    under_way = [] if known.end is None else await generation.runs.under_way_at(jobs, known.end)
    with_long_runs = {run.main_asset for run in under_way if run.is_long}
    settled = {write for write, _ in naming if write[0] not in with_long_runs}
    naming += await _earlier_writers(generation, sorted(wanted - settled), known)
    if short := await as_known(generation, (run for run in under_way if not run.is_long), known):
        structures = await generation.structures.load({key for run in short for key in run.data_flow})
        naming += [((run.main_asset, key), run) for run in short for key in outputs_of(run, structures)]
    naming.sort(key=lambda each: each[1].last)
    last = {write: run for write, run in naming if write in wanted and run.run_id is not None}
    unfailed = {write: run for write, run in last.items() if not has_failed(run)}
    siblings = await failed_siblings(generation, unfailed.values(), set(jobs), known)
    for (job, dataset), run in unfailed.items():
        failed = (each for each in siblings.get((run.parent_run_id, dataset), ()) if each.main_asset == job)
        last[job, dataset] = max(failed, key=lambda each: each.last, default=run)
    return {write: summary for write, run in last.items() if (summary := run.summary())}


async def _latest_runs(generation: Generation, jobs: list[Key], known: Window) -> list[Run]:
    """A job names its latest run, so finding that reads no other."""
    if known.end is not None:
        return await generation.runs.latest_of_each(jobs, known.end)
    states = (await generation.assets.summaries(jobs)).values()
    return list((await generation.runs.load(job.latest_run.run for job in states if job.latest_run)).values())


async def _earlier_writers(
    generation: Generation, writes: list[Write], known: Window
) -> list[tuple[Write, Run]]:
    if not writes:
        return []
    places = await generation.lineages.latest_writing(writes, known.end)
    found = await generation.runs.load({key for runs, _ in places.values() for key in runs})
    by_key = {run.key: run for run in await as_known(generation, found.values(), known)}
    naming = [(write, by_key[key]) for write, (runs, _) in places.items() for key in runs if key in by_key]
    if known.end is not None and (going_on := {key for _, keys in places.values() for key in keys}):
        earlier = await generation.runs.latest_of_lineages(sorted(going_on), known.end)
        of = {run.lineage: run for run in earlier}
        naming += [(write, of[key]) for write, (_, keys) in places.items() for key in keys if key in of]
    return naming

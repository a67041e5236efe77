"""What other runs tell about a run. It is worked out when asked, so no order of events can leave it stale."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from wakeline_lineage.rules.run import Run, RunSummary
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.queries.past_runs import cut_to
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.placeholders import has_placeholders, placeholder_starts
from wakeline_store.mongo.window import ALWAYS, Window

# The runs that one query reads. A failure beyond them counts as not made good.
_MOST_RUNS = 2_000
_MOST_FAILURES = 100_000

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
        _failed_children(generation, {run.run_id for run in wanted}, known),
        _abandoned(generation, [run.run for run in wanted if run.ended is None], known),
        _starts(generation, wanted),
    )
    return {
        run.run: RunStatus(failed[run.run_id], run.run in abandoned, starts.get(run.run)) for run in wanted
    }


async def _failed_children(generation: Generation, parents: set[str], known: Window) -> Counter[str]:
    found = await generation.runs.failures_under(parents, known, _MOST_RUNS)
    counts = Counter[str]()
    if len(found) == _MOST_RUNS:
        if len(parents) > 1:  # so that one parent's count never depends on the others asked about
            ordered = sorted(parents)
            for half in (ordered[::2], ordered[1::2]):
                counts += await _failed_children(generation, set(half), known)
            return counts
        (only,) = parents
        counts[only] = await generation.runs.count_failures_under(only, known, _MOST_FAILURES) - len(found)
    by_job = defaultdict[tuple[Key, str], list[Run]](list)
    for run in await _as_known(generation, found, known, whole=True):
        if run.state == "FAIL" and (parent := run.parent_run_id) and parent != run.run_id:
            by_job[run.main_asset, parent].append(run)
    for (job, parent), failures in by_job.items():
        counts[parent] += await _not_made_good(generation, job, parent, failures, known)
    return counts


async def _not_made_good(
    generation: Generation, job: Key, parent: str, failures: list[Run], known: Window
) -> int:
    since = min(run.ending.time for run in failures if run.ending)
    found = await generation.runs.of_job_under(job, parent, since, 2 * _MOST_RUNS)
    later = await _as_known(generation, found, known, whole=True)
    completed = [run for run in later if run.state == "COMPLETE" and run.parent_run_id == parent]
    if not completed:
        return len(failures)
    structures = await generation.structures.load(
        {key for run in (*failures, *completed) for key in run.data_flow}
    )
    # When each instance, and each set of outputs, was last completed.
    done: dict[int | frozenset[Key] | None, bytes] = {}
    for run in completed:
        for work in (run.map_index, _outputs(run, structures)):
            done[work] = max(done.get(work, b""), _ended(run))
    return sum(
        done.get(_outputs(run, structures) if run.map_index is None else run.map_index, b"") < _ended(run)
        for run in failures
    )


def _ended(run: Run) -> bytes:
    return run.ending.order if run.ending else b""


def _outputs(run: Run, structures: dict[Key, EventStructure]) -> frozenset[Key]:
    return frozenset(
        edge.target
        for structure in filter(None, map(structures.get, run.data_flow))
        for edge in structure.edges.values()
        if edge.type == "writes" and edge.source == run.main_asset
    )


async def _abandoned(generation: Generation, unended: list[Key], known: Window) -> set[Key]:
    if not unended:
        return set()
    runs = await _as_known(generation, (await generation.runs.load(unended)).values(), known)
    children = {run.key: parent for run in runs if (parent := run.parent_run_id)}
    if not children:
        return set()
    found = await generation.runs.with_run_ids(set(children.values()), len(children) + _MOST_RUNS)
    ended = {run.run_id for run in await _as_known(generation, found, known) if run.ending}
    return {key for key, parent in children.items() if parent in ended}


async def _starts(generation: Generation, runs: list[RunSummary]) -> dict[Key, int]:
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
    """For each job and dataset, the job's latest run that names that output."""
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
    if short := await _as_known(generation, (run for run in under_way if not run.is_long), known):
        structures = await generation.structures.load({key for run in short for key in run.data_flow})
        naming += [((run.main_asset, key), run) for run in short for key in _outputs(run, structures)]
    last: dict[Write, RunSummary] = {}
    for write, run in naming:
        if write in wanted and (summary := run.summary()):
            last[write] = max(summary, last.get(write, summary), key=lambda each: each.last)
    return last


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
    by_key = {run.key: run for run in await _as_known(generation, found.values(), known)}
    naming = [(write, by_key[key]) for write, (runs, _) in places.items() for key in runs if key in by_key]
    if known.end is not None and (going_on := {key for _, keys in places.values() for key in keys}):
        earlier = await generation.runs.latest_of_lineages(sorted(going_on), known.end)
        of = {run.lineage: run for run in earlier}
        naming += [(write, of[key]) for write, (_, keys) in places.items() for key in keys if key in of]
    return naming


async def _as_known(
    generation: Generation, runs: Iterable[Run], known: Window, *, whole: bool = False
) -> list[Run]:
    begun = [run for run in runs if known.end is None or time_of(run.first) < known.end]
    return await cut_to(generation, begun, known, whole=whole) if begun else []

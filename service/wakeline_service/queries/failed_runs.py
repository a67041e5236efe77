"""The failed runs under some parent runs, apart from those that a retry has made good."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from wakeline_lineage.answers.retries import Work, ended_at, made_good, outputs_of, work_of
from wakeline_lineage.parse.lineage_fields import sorted_datasets
from wakeline_lineage.rules.run import Run
from wakeline_lineage.structure import EventStructure
from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.queries.past_runs import as_known
from wakeline_service.queries.payloads import reopen_run_events
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.recent_runs import RecentRuns
from wakeline_store.mongo.window import Window

# The runs that one query reads. A failure beyond them counts as not made good.
MOST_RUNS = 2_000
_MOST_FAILURES = 100_000
_MOST_DESCENDANTS = 100_000


@dataclass(slots=True)
class Failures:
    runs: list[Run] = field(default_factory=list)
    unread: int = 0  # further ones, beyond the limit
    retried: set[str | None] = field(default_factory=set)  # the run ids of those that were made good

    @property
    def count(self) -> int:
        return len(self.runs) + self.unread


async def failed_children(
    generation: Generation, parents: set[str], known: Window, jobs: Container[Key] | None = None
) -> dict[str, Failures]:
    """For the parents that have any. With `jobs`, only the runs of those."""
    found, unread = await _with_a_fail_event(generation, parents, known)
    wanted = (run for run in found if jobs is None or run.main_asset in jobs)
    failed = [
        run
        for run in await as_known(generation, wanted, known, whole=True)
        if run.state == "FAIL" and run.parent_run_id not in (None, run.run_id)
    ]
    good = await _made_good(generation, failed, known) if failed else set()
    by_parent = defaultdict(Failures, {parent: Failures(unread=count) for parent, count in unread.items()})
    for run in failed:
        own = by_parent[run.parent_run_id or ""]
        if run.key in good:
            own.retried.add(run.run_id)
        else:
            own.runs.append(run)
    return dict(by_parent)


async def failed_descendants(generation: Generation, run_ids: set[str], known: Window) -> dict[str, Failures]:
    """What failed within a try that was made good is made good with it."""
    children: dict[str, list[str]] = {}
    for level in (levels := Levels(run_ids)):
        if len(levels.seen) > _MOST_DESCENDANTS:
            break
        children |= (found := await RecentRuns(generation).child_run_ids(level, _MOST_DESCENDANTS))
        levels.go_to(child for own in found.values() for child in own)
    direct = await failed_children(generation, children.keys() | levels.ahead, known)
    return {run_id: _below(run_id, children, direct) if direct else Failures() for run_id in run_ids}


async def failed_siblings(
    generation: Generation, runs: Iterable[Run], jobs: Container[Key], known: Window
) -> dict[tuple[str | None, Key], list[Run]]:
    """The failures of these jobs under the runs' parents, by parent and by the output that they name."""
    parents = {parent for run in runs if (parent := run.parent_run_id)}
    failed = [
        run
        for each in (await failed_children(generation, parents, known, jobs)).values()
        for run in each.runs
    ]
    structures = await generation.structures.load({key for run in failed for key in run.data_flow})
    found = defaultdict(list)
    for run in failed:
        for output in outputs_of(run, structures):
            found[run.parent_run_id, output].append(run)
    return dict(found)


def _below(root: str, children: dict[str, list[str]], direct: dict[str, Failures]) -> Failures:
    total, seen, waiting, none = Failures(), {root}, [root], Failures()
    while waiting:
        own = direct.get(parent := waiting.pop(), none)
        total.runs += (run for run in own.runs if run.run_id != root)  # runs can name each other as parents
        total.unread += own.unread
        further = {child for child in children.get(parent, ()) if child not in own.retried} - seen
        seen |= further
        waiting += further
    return total


async def _with_a_fail_event(
    generation: Generation, parents: set[str], known: Window
) -> tuple[list[Run], Counter[str]]:
    found = await generation.runs.failures_under(parents, known, MOST_RUNS) if parents else []
    if len(found) < MOST_RUNS:
        return found, Counter()
    if len(parents) == 1:
        (only,) = parents
        count = await generation.runs.count_failures_under(only, known, _MOST_FAILURES)
        return found, Counter({only: count - len(found)})
    ordered = sorted(parents)  # halved, so that one parent's count never depends on the others asked about
    first, second = [await _with_a_fail_event(generation, set(ordered[at::2]), known) for at in (0, 1)]
    return first[0] + second[0], first[1] + second[1]


async def _made_good(generation: Generation, failed: list[Run], known: Window) -> set[Key]:
    since = {
        (run.main_asset, run.parent_run_id or ""): ended_at(run) for run in sorted(failed, key=ended_at)[::-1]
    }
    later = await RecentRuns(generation).under_parents(since, 2 * MOST_RUNS)
    completed = [
        run for run in await as_known(generation, later, known, whole=True) if run.state == "COMPLETE"
    ]
    if not completed:
        return set()
    unindexed = {run.main_asset for run in failed if run.map_index is None}
    works = await _works(generation, [run for run in (*failed, *completed) if run.main_asset in unindexed])
    return made_good(failed, completed, works)


async def _works(generation: Generation, runs: list[Run]) -> dict[Key, Work]:
    """Only a payload tells which partition a run used."""
    structures = await generation.structures.load({key for run in runs for key in run.data_flow})
    partitioned = {
        key: places for key, structure in structures.items() if (places := _partitioned(structure))
    }
    events = {
        event_of(seen.last): (run.key, partitioned[key])
        for run in runs
        for key, seen in run.structures.items()
        if key in partitioned
    }
    names = {run.key: defaultdict[tuple[str, Key], set[str]](set) for run in runs}
    async for key, event in reopen_run_events(generation, events):
        (run_key, places), listed = events[key], sorted_datasets(event)
        for dataset, position in places:
            role, _, entry = listed[position]
            names[run_key][role, dataset].add(entry.name)
    return {run.key: work_of(run, structures, names[run.key]) for run in runs}


def _partitioned(structure: EventStructure) -> list[tuple[Key, int]]:
    tables = (asset for asset in structure.assets.values() if asset.values.get("partitioned"))
    return [(asset.key, position) for asset in tables for position in asset.listings]

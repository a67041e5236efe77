"""The changes of SQL, inputs and outputs in the latest runs of a job, or of a dataset's writers."""

from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from functools import cache

from wakeline_lineage.answers import history
from wakeline_lineage.answers.history import CodeChange, DatasetsChange
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.answers.run_facts import facts_of
from wakeline_service.queries.past_runs import as_known, lineages_of
from wakeline_store.graph.earlier_runs import latest_runs, writings_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

MOST_RUNS = 500
MOST_WRITERS = 20
_MOST_LINEAGES = 2_000


@dataclass(slots=True)
class RunChanges:
    code: list[CodeChange] = field(default_factory=list)
    inputs: list[DatasetsChange] = field(default_factory=list)
    outputs: list[DatasetsChange] = field(default_factory=list)
    compared_from: int | None = None  # None: from the first run
    has_more_writers: bool = False
    is_shared: bool = False


async def run_changes(
    generation: Generation, asset: AssetState, names: Set[Key], before: int | None, known: Window
) -> RunChanges:
    changes, cuts = RunChanges(), list[int]()
    jobs: dict[Key, list[Key] | None] = {asset.key: None}
    if asset.type == "dataset":
        writings = await writings_of(generation, names, before, _MOST_LINEAGES)
        lineages = defaultdict(list)
        for each in writings:
            lineages[each.job].append(each.lineage)
        jobs = dict(list(lineages.items())[:MOST_WRITERS])
        changes.has_more_writers = len(lineages) > MOST_WRITERS
        if len(writings) == _MOST_LINEAGES:
            cuts.append(time_of(writings[-2].first))
    for job, own in jobs.items():
        runs = await latest_runs(generation, job, own, before, (most := MOST_RUNS // len(jobs)) + 1)
        if known.end is not None:
            cut = {run.key: run for run in await as_known(generation, runs, known, whole=True)}
            runs = [cut[run.key] for run in runs if run.key in cut]
        if own is None and any(run.is_shared for run in runs):
            return RunChanges(is_shared=True)
        groups = history.in_groups(runs[:most])
        if len(runs) > most:
            groups, start = history.comparable(groups)
            cuts.append(start)
        await _compare(generation, groups, None if own is None else names, changes)
    changes.compared_from = max(cuts, default=None)
    if (since := changes.compared_from) is not None:  # the next request finds the others
        changes.code = [each for each in changes.code if time_of(each.run.first) >= since]
        changes.inputs = [each for each in changes.inputs if time_of(each.run.first) >= since]
    return changes


async def _compare(
    generation: Generation, groups: list[list[Run]], dataset: Set[Key] | None, changes: RunChanges
) -> None:
    runs = [run for group in groups for run in group]
    facts = await facts_of(generation, runs, ["sql"])
    changes.code += history.code_changes(groups, {key: each.sql for key, each in facts.items()})
    lineages = await whole_lineages(generation, runs)

    def compared(datasets_in: Callable[[RunLineage, Key], Set[Key]]) -> list[DatasetsChange]:
        once = cache(datasets_in)
        used = {run.key: once(lineages[run.key], run.main_asset) for run in runs}
        return list(history.datasets_changes(groups, used))

    if dataset is None:
        changes.inputs += compared(inputs_in)
        changes.outputs += compared(lambda each, job: {edge.target for edge in each.out_of.get(job, ())})
    else:
        changes.inputs += compared(lambda each, _: set[Key]().union(*map(each.sources_of, dataset)))


def inputs_in(lineage: RunLineage, job: Key) -> set[Key]:
    return {edge.source for edge in lineage.into.get(job, ())}


async def whole_lineages(generation: Generation, runs: list[Run]) -> dict[Key, RunLineage]:
    """By run, also for a long one and for one without lineage."""
    shared, empty = await lineages_of(generation, runs), RunLineage()
    lineages = {run.key: shared.get(run.lineage or b"", empty) for run in runs}
    long_runs = [run for run in runs if run.is_long]
    await generation.run_structures.fill(long_runs)
    structures = await generation.structures.load(key for run in long_runs for key in run.data_flow)
    return lineages | {
        run.key: RunLineage(structures[key] for key in run.data_flow if key in structures)
        for run in long_runs
    }

"""Runs as they stood at an earlier moment, or within a window."""

from collections.abc import Iterable, Set
from contextlib import aclosing

from wakeline_lineage.rules.current import baselines_of, current_runs
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.rules.run import Run, absorb_into_runs, kind_of
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of, time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


async def runs_within(
    generation: Generation, main_assets: Iterable[Key], window: Window, *, whole: bool
) -> list[Run]:
    """Those with lineage."""
    runs = await cut_to(
        generation, await generation.runs.with_lineage(main_assets, window), window, whole=whole
    )
    return [run for run in runs if run.level]


async def cut_to(generation: Generation, runs: list[Run], window: Window, *, whole: bool) -> list[Run]:
    """These runs, made of their events in the window alone. With `whole`, each lists its structures."""
    if whole:
        await generation.run_structures.fill(runs)
    uncut, ending_later, others = [], [], {}
    for run in runs:
        if window.holds(time_of(run.first)) and window.holds(time_of(run.last)):
            uncut.append(run)
        elif window.start is None and run.kinds is not None:
            ending_later.append(run)
        elif run.run_id is not None:
            others[run.key] = run.run_id
    read = list((await runs_from_events(generation, others, window)).values())
    cut = uncut + await _ended_at(generation, ending_later, window)
    for run in (*read, *(cut if whole else ())):
        run.is_long = False
    return cut + read


async def as_known(
    generation: Generation, runs: Iterable[Run], known: Window, *, whole: bool = False
) -> list[Run]:
    begun = [run for run in runs if known.end is None or time_of(run.first) < known.end]
    return await cut_to(generation, begun, known, whole=whole) if begun else []


async def _ended_at(generation: Generation, runs: list[Run], window: Window) -> list[Run]:
    """From the first and last event of each kind, so that no heartbeat between them is read."""
    orders = {
        order
        for run in runs
        for ends in (run.kinds or {}).values()
        for order in ends
        if window.holds(time_of(order))
    }
    occurrences = await generation.history.of_events([*map(event_of, orders)]) if orders else []
    for run in runs:
        occurrences += await _latest_of_each_kind(generation, run, window)
    cut = await _runs_of(generation, occurrences, {run.key for run in runs})
    for run in runs:
        if run.key in cut:
            cut[run.key].is_long = run.is_long
            cut[run.key].structures = {
                key: seen for key, seen in run.structures.items() if window.holds(time_of(seen.first))
            }
    return list(cut.values())


async def _latest_of_each_kind(generation: Generation, run: Run, window: Window) -> list[Occurrence]:
    """Of the kinds that go on after the window."""
    wanted = {
        kind
        for kind, ends in (run.kinds or {}).items()
        if window.holds(time_of(ends[0])) and not window.holds(time_of(ends[1]))
    }
    found: list[Occurrence] = []
    if wanted and run.run_id is not None and window.end is not None:
        async with aclosing(generation.history.backwards(run.run_id, window.end)) as earlier:
            while wanted and (each := await anext(earlier, None)):
                structure = (await generation.structures.load([each.structure])).get(each.structure)
                if (
                    structure
                    and structure.main_asset == run.main_asset
                    and (kind := kind_of(each, structure)) in wanted
                ):
                    wanted.remove(kind)
                    found.append(each)
    return found


async def runs_from_events(
    generation: Generation, run_ids: dict[Key, str], window: Window, without: Set[Key] = frozenset()
) -> dict[Key, Run]:
    occurrences = await generation.history.of_runs(run_ids.values(), window)
    return await _runs_of(
        generation, [each for each in occurrences if event_of(each.order) not in without], run_ids.keys()
    )


async def _runs_of(generation: Generation, occurrences: list[Occurrence], wanted: Set[Key]) -> dict[Key, Run]:
    structures = await generation.structures.load(each.structure for each in occurrences)
    runs: dict[Key, Run] = {}
    for each in occurrences:
        if (structure := structures.get(each.structure)) and (key := each.run_key(structure)) in wanted:
            absorb_into_runs(runs, key, each, structure)
    return runs


async def lineages_of(generation: Generation, runs: Iterable[Run]) -> dict[Key, RunLineage]:
    """Of those that are not long."""
    return await generation.structures.lineages(
        {key: run.data_flow for run in runs if not run.is_long and (key := run.lineage)}
    )


def current_among(runs: list[Run], retired: set[Key]) -> list[Run]:
    """`runs` are all that their main assets have."""
    return current_runs(runs, baselines_of(run for run in runs if run.main_asset not in retired))


async def current_structures(
    generation: Generation, main_assets: set[Key], known: Window, retired: set[Key]
) -> set[Key]:
    if known.end is None:
        rows = await generation.lineages.current_of(main_assets)
        of_long_runs = await generation.run_structures.of_runs(row.key for row in rows if not row.structures)
        return {key for row in rows for key in row.structures} | {row.structure for row in of_long_runs}
    runs = await runs_within(generation, main_assets, known, whole=True)
    return {key for run in current_among(runs, retired) for key in run.structures}


async def add_latest_runs(generation: Generation, states: dict[Key, AssetState], known: Window) -> None:
    jobs = [key for key, asset in states.items() if asset.type == "job" and asset.latest_run is None]
    if not jobs or known.end is None:
        return
    unfinished = await generation.runs.under_way_at(jobs, known.end)
    runs = await generation.runs.latest_of_each(jobs, known.end)
    for run in runs + await cut_to(generation, unfinished, known, whole=False):
        job = states[run.main_asset]
        job.latest_run = max(filter(None, (job.latest_run, run.summary())), default=None)

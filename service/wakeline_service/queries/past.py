"""Derived state as it stood at an earlier moment, worked out by the rules that the fold applies."""

from collections import defaultdict
from collections.abc import Iterable

from wakeline_lineage.rules.current import baselines_of, current_runs
from wakeline_lineage.rules.occurrence import SeenRange
from wakeline_lineage.rules.run import Run, absorb_into_runs
from wakeline_lineage.rules.run_lineage import lineage_key
from wakeline_lineage.rules.state import AssetState, RelationState, absorb_structure
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


def known_by(period: Period) -> Window:
    """The events that count at all."""
    return Window(end=None if period.as_of is None else period.as_of + 1)


def asked_about(period: Period) -> Window:
    ends = [end for end in (period.until, known_by(period).end) if end is not None]
    return Window(period.since, min(ends, default=None))


async def runs_within(generation: Generation, main_assets: Iterable[Key], window: Window) -> list[Run]:
    """Those with lineage."""
    return await cut_to(generation, await generation.runs.with_lineage(main_assets, window), window)


async def cut_to(generation: Generation, runs: list[Run], window: Window) -> list[Run]:
    """These runs, made of their events in the window alone."""
    whole, cut = [], {}
    for run in runs:
        if window.holds(time_of(run.first)) and window.holds(time_of(run.last)):
            whole.append(run)
        elif run.run_id is not None:
            cut[run.key] = run.run_id
    return whole + list((await runs_from_events(generation, cut, window)).values())


async def runs_from_events(generation: Generation, run_ids: dict[Key, str], window: Window) -> dict[Key, Run]:
    occurrences = await generation.history.of_runs(run_ids.values(), window)
    structures = await generation.structures.load(occurrence.structure for occurrence in occurrences)
    runs: dict[Key, Run] = {}
    for occurrence in occurrences:
        if (structure := structures.get(occurrence.structure)) and (
            key := occurrence.run_key(structure)
        ) in run_ids:
            absorb_into_runs(runs, key, occurrence, structure)
    return runs


def current_among(runs: list[Run], retired: set[Key]) -> list[Run]:
    """`runs` are all that their main assets have."""
    return current_runs(runs, baselines_of(run for run in runs if run.main_asset not in retired))


async def current_structures(
    generation: Generation, main_assets: set[Key], known: Window, retired: set[Key]
) -> set[Key]:
    if known.end is None:
        return await generation.lineages.current_structures("subject", main_assets)
    runs = await runs_within(generation, main_assets, known)
    return {key for run in current_among(runs, retired) for key in run.structures}


def distinct_lineages(runs: Iterable[Run]) -> dict[Key, Run]:
    return {
        lineage_key(structures): run
        for structures, run in {frozenset(u.structures): u for u in runs if u.level}.items()
    }


async def retired_assets(generation: Generation, known: Window) -> set[Key]:
    if known.end is None:
        return await generation.assets.retired()
    candidates = await generation.structures.ever_retired()
    states = (await states_of(generation, candidates, known))[0] if candidates else {}
    return {key for key, asset in states.items() if asset.is_retired}


async def states_of(
    generation: Generation, keys: Iterable[Key], known: Window
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """These assets and the relations that touch them, without what depends on whole runs."""
    wanted = set(keys)
    seen_ranges = await generation.history.seen_ranges(await generation.structures.naming(wanted), known)
    structures = await generation.structures.load(seen_ranges)
    await _add_run_actions(generation, wanted, structures, seen_ranges, known)
    asset_states: dict[Key, AssetState] = {}
    relation_states: dict[Key, RelationState] = {}
    for key, structure in structures.items():
        absorb_structure(asset_states, relation_states, structure, seen_ranges[key])
    return (
        {key: asset for key, asset in asset_states.items() if key in wanted},
        {key: r for key, r in relation_states.items() if r.source in wanted or r.target in wanted},
    )


async def add_latest_runs(generation: Generation, states: dict[Key, AssetState], known: Window) -> None:
    jobs = [key for key, asset in states.items() if asset.type == "job"]
    if not jobs or known.end is None:
        return
    unfinished = await generation.runs.under_way_at(jobs, known.end)
    runs = await generation.runs.latest_of_each(jobs, known.end)
    for run in runs + await cut_to(generation, unfinished, known):
        job = states[run.main_asset]
        job.latest_run = max(filter(None, (job.latest_run, run.summary())), default=None)


async def _add_run_actions(
    generation: Generation,
    wanted: set[Key],
    structures: dict[Key, EventStructure],
    seen_ranges: dict[Key, SeenRange],
    known: Window,
) -> None:
    """Whether a dropped dataset came back depends on which runs dropped and wrote it since."""
    dropped_at: dict[Key, int] = {}
    for key, structure in structures.items():
        for asset in wanted.intersection(structure.assets):
            if structure.assets[asset].is_dropped:
                time = time_of(seen_ranges[key].last)
                dropped_at[asset] = max(dropped_at.get(asset, time), time)
    structures_since: dict[int, list[Key]] = defaultdict(list)
    for key, structure in structures.items():
        acted_on = (structure.assets[asset] for asset in structure.assets if asset in dropped_at)
        times = [
            dropped_at[event_asset.key]
            for event_asset in acted_on
            if event_asset.is_dropped or event_asset.is_output
        ]
        if times and time_of(seen_ranges[key].last) >= min(times):
            structures_since[min(times)].append(key)
    wanted_since = [(keys, Window(since, known.end)) for since, keys in structures_since.items()]
    for each in await generation.history.of_structures(wanted_since):
        seen_ranges[each.structure].absorb(each, each.run_key(structures[each.structure]))

"""Derived state as it stood at an earlier moment, worked out by the rules that the fold applies."""

from collections import defaultdict
from collections.abc import Iterable

from wakeline_lineage.rules.occurrence import SeenRange
from wakeline_lineage.rules.run import Run, absorb_into_runs, best_baseline, is_current
from wakeline_lineage.rules.run_lineage import lineage_key
from wakeline_lineage.rules.state import AssetState, RelationState, absorb_structure
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_store.events.rows import structure_field
from wakeline_store.graph import assets as asset_documents
from wakeline_store.graph import history
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import Window
from wakeline_store.mongo.connection import Document


def known_by(period: Period) -> Window:
    """The events that count at all."""
    return Window(end=None if period.as_of is None else period.as_of + 1)


def asked_about(period: Period) -> Window:
    ends = [end for end in (period.until, known_by(period).end) if end is not None]
    return Window(period.since, min(ends, default=None))


async def runs_within(generation: Generation, match: Document, window: Window) -> list[Run]:
    """The matching runs, made of their events in the window alone."""
    overlap: Document = {}
    if window.end is not None:
        overlap["first"] = {"$lt": run_documents.start_of(window.end)}
    if window.start is not None:
        overlap["last"] = {"$gte": run_documents.start_of(window.start)}
    whole, cut = [], {}
    for run in await run_documents.find(generation.runs, {"$and": [match, overlap]}):
        if window.holds(time_of(run.first)) and window.holds(time_of(run.last)):
            whole.append(run)
        elif run.run_id is not None:
            cut[run.key] = run.run_id
    return whole + list((await runs_from_events(generation, cut, window)).values())


async def runs_from_events(generation: Generation, run_ids: dict[Key, str], window: Window) -> dict[Key, Run]:
    occurrences = await history.occurrences_of_runs(generation, run_ids.values(), window)
    structures = await generation.structures.load(occurrence.structure for occurrence in occurrences)
    runs: dict[Key, Run] = {}
    for occurrence in occurrences:
        if (structure := structures.get(occurrence.structure)) and (
            key := occurrence.run_key(structure)
        ) in run_ids:
            absorb_into_runs(runs, key, occurrence, structure)
    return runs


def current_runs(runs: Iterable[Run], retired: set[Key]) -> list[Run]:
    """Of all the runs of some subjects, those that make up current lineage."""
    by_main_asset = defaultdict(list)
    for run in runs:
        if run.level and run.main_asset not in retired:
            by_main_asset[run.main_asset].append(run)
    current = []
    for own in by_main_asset.values():
        baseline = best_baseline(own)
        current += [run for run in own if is_current(run, baseline)]
    return current


async def current_structures(
    generation: Generation, main_assets: set[Key], known: Window, retired: set[Key]
) -> set[Key]:
    if known.end is None:
        match = {"subject": {"$in": list(main_assets)}, "current": True}
        return {
            key
            for lineage in await generation.lineages.find(match, ["shapes"]).to_list(None)
            for key in lineage["shapes"]
        }
    runs = await runs_within(
        generation, {"subject": {"$in": list(main_assets)}, **run_documents.HAS_LINEAGE}, known
    )
    return {key for run in current_runs(runs, retired) for key in run.structures}


def distinct_lineages(runs: Iterable[Run]) -> dict[Key, Run]:
    return {
        lineage_key(structures): run
        for structures, run in {frozenset(u.structures): u for u in runs if u.level}.items()
    }


async def retired_assets(generation: Generation, known: Window) -> set[Key]:
    if known.end is None:
        return await asset_documents.retired(generation.assets)
    candidates = await generation.structures.ever_retired()
    states = (await states_of(generation, candidates, known))[0] if candidates else {}
    return {key for key, asset in states.items() if asset.is_retired}


async def states_of(
    generation: Generation, keys: Iterable[Key], known: Window
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """These assets and the relations that touch them, without what depends on whole runs."""
    wanted = set(keys)
    seen_ranges = await history.seen_ranges_of(generation, await generation.structures.naming(wanted), known)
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
    unfinished = {"subject": {"$in": jobs}, "last": {"$gte": run_documents.start_of(known.end)}}
    runs = await run_documents.latest_of_each(generation.runs, jobs, known.end)
    for run in runs + await runs_within(generation, unfinished, known):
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
    field = structure_field(generation.number)
    clauses = [
        {field: {"$in": keys}, **Window(since, known.end).match()} for since, keys in structures_since.items()
    ]
    for start in range(0, len(clauses), 500):
        for occurrence in await history.occurrences(generation, {"$or": clauses[start : start + 500]}, field):
            seen_ranges[occurrence.structure].absorb(
                occurrence, occurrence.run_key(structures[occurrence.structure])
            )

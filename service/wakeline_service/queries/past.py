"""Derived state as it stood at an earlier moment, worked out by the rules that the fold applies."""

from collections import defaultdict
from collections.abc import Iterable

from wakeline_lineage.rules.occurrence import Span
from wakeline_lineage.rules.run import Unit, absorb_into_units, best_baseline, is_current
from wakeline_lineage.rules.run_lineage import flow_key
from wakeline_lineage.rules.state import AssetState, RelationState, absorb_shape
from wakeline_lineage.structure import Shape
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_store.events.rows import shape_field
from wakeline_store.graph import assets, history, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import Window
from wakeline_store.mongo.connection import Document


def known_by(period: Period) -> Window:
    """The events that count at all."""
    return Window(end=None if period.as_of is None else period.as_of + 1)


def asked_about(period: Period) -> Window:
    ends = [end for end in (period.until, known_by(period).end) if end is not None]
    return Window(period.since, min(ends, default=None))


async def units_within(generation: Generation, match: Document, window: Window) -> list[Unit]:
    """The matching units, made of their events in the window alone."""
    overlap: Document = {}
    if window.end is not None:
        overlap["first"] = {"$lt": runs.start_of(window.end)}
    if window.start is not None:
        overlap["last"] = {"$gte": runs.start_of(window.start)}
    whole, cut = [], {}
    for unit in await runs.find(generation.runs, {"$and": [match, overlap]}):
        if window.holds(time_of(unit.first)) and window.holds(time_of(unit.last)):
            whole.append(unit)
        elif unit.run_id is not None:
            cut[unit.key] = unit.run_id
    return whole + list((await units_from_events(generation, cut, window)).values())


async def units_from_events(
    generation: Generation, run_ids: dict[Key, str], window: Window
) -> dict[Key, Unit]:
    sightings = await history.sightings_of_runs(generation, run_ids.values(), window)
    shapes = await generation.shapes.load(sighting.shape for sighting in sightings)
    units: dict[Key, Unit] = {}
    for sighting in sightings:
        if (shape := shapes.get(sighting.shape)) and (key := sighting.unit_key(shape)) in run_ids:
            absorb_into_units(units, key, sighting, shape)
    return units


def current_units(units: Iterable[Unit], retired: set[Key]) -> list[Unit]:
    """Of all the units of some subjects, those that make up current lineage."""
    by_subject = defaultdict(list)
    for unit in units:
        if unit.tier and unit.subject not in retired:
            by_subject[unit.subject].append(unit)
    current = []
    for own in by_subject.values():
        baseline = best_baseline(own)
        current += [unit for unit in own if is_current(unit, baseline)]
    return current


async def current_shapes(
    generation: Generation, subjects: set[Key], known: Window, retired: set[Key]
) -> set[Key]:
    if known.end is None:
        match = {"subject": {"$in": list(subjects)}, "current": True}
        return {
            key
            for flow in await generation.flows.find(match, ["shapes"]).to_list(None)
            for key in flow["shapes"]
        }
    units = await units_within(generation, {"subject": {"$in": list(subjects)}, **runs.HAS_FLOW}, known)
    return {key for unit in current_units(units, retired) for key in unit.shapes}


def distinct_flows(units: Iterable[Unit]) -> dict[Key, Unit]:
    return {
        flow_key(shapes): unit for shapes, unit in {frozenset(u.shapes): u for u in units if u.tier}.items()
    }


async def retired_assets(generation: Generation, known: Window) -> set[Key]:
    if known.end is None:
        return await assets.retired(generation.assets)
    candidates = await generation.shapes.ever_retired()
    states = (await states_of(generation, candidates, known))[0] if candidates else {}
    return {key for key, asset in states.items() if asset.is_retired}


async def states_of(
    generation: Generation, keys: Iterable[Key], known: Window
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """These assets and the relations that touch them, without what depends on whole runs."""
    wanted = set(keys)
    spans = await history.spans_of(generation, await generation.shapes.naming(wanted), known)
    shapes = await generation.shapes.load(spans)
    await _find_who_acted(generation, wanted, shapes, spans, known)
    asset_states: dict[Key, AssetState] = {}
    relation_states: dict[Key, RelationState] = {}
    for key, shape in shapes.items():
        absorb_shape(asset_states, relation_states, shape, spans[key])
    return (
        {key: asset for key, asset in asset_states.items() if key in wanted},
        {key: r for key, r in relation_states.items() if r.source in wanted or r.target in wanted},
    )


async def add_latest_runs(generation: Generation, states: dict[Key, AssetState], known: Window) -> None:
    jobs = [key for key, asset in states.items() if asset.type == "job"]
    if not jobs or known.end is None:
        return
    unfinished = {"subject": {"$in": jobs}, "last": {"$gte": runs.start_of(known.end)}}
    units = await runs.latest_of_each(generation.runs, jobs, known.end)
    for unit in units + await units_within(generation, unfinished, known):
        job = states[unit.subject]
        job.latest_run = max(filter(None, (job.latest_run, unit.summary())), default=None)


async def _find_who_acted(
    generation: Generation, wanted: set[Key], shapes: dict[Key, Shape], spans: dict[Key, Span], known: Window
) -> None:
    """Whether a dropped dataset came back depends on which runs dropped and wrote it since."""
    dropped_at: dict[Key, int] = {}
    for key, shape in shapes.items():
        for asset in wanted.intersection(shape.mentions):
            if shape.mentions[asset].is_dropped:
                time = time_of(spans[key].last)
                dropped_at[asset] = max(dropped_at.get(asset, time), time)
    shapes_since: dict[int, list[Key]] = defaultdict(list)
    for key, shape in shapes.items():
        acts_on = (shape.mentions[asset] for asset in shape.mentions if asset in dropped_at)
        times = [dropped_at[mention.key] for mention in acts_on if mention.is_dropped or mention.is_output]
        if times and time_of(spans[key].last) >= min(times):
            shapes_since[min(times)].append(key)
    field = shape_field(generation.number)
    clauses = [
        {field: {"$in": keys}, **Window(since, known.end).match()} for since, keys in shapes_since.items()
    ]
    for start in range(0, len(clauses), 500):
        for sighting in await history.sightings(generation, {"$or": clauses[start : start + 500]}, field):
            spans[sighting.shape].absorb(sighting, sighting.unit_key(shapes[sighting.shape]))

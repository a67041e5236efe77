"""Chooses the old events that today's state does not rest on."""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from wakeline_lineage.rules.occurrence import Sighting
from wakeline_lineage.rules.run import Unit, is_current
from wakeline_lineage.structure import Shape
from wakeline_schemas.ids import Key
from wakeline_schemas.times import Stamp, event_of, time_of
from wakeline_store.events.rows import SIGHTING_FIELDS, shape_field, sighting_of_row
from wakeline_store.graph import assets, history, relations, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import Window
from wakeline_store.mongo.connection import Document
from wakeline_store.store import Store

_ROWS_PER_SLICE = 2_000


@dataclass(slots=True)
class Slice:
    examined: int
    events: list[Key] = field(default_factory=list)
    runs: int = 0


async def count_older(store: Store, before: int) -> int:
    match = {"status": {"$in": ["processed", "failed"]}, "time": {"$lt": before}}
    return await store.database["events"].count_documents(match, hint="status")


async def prunable(store: Store, before: int) -> AsyncIterator[Slice]:
    """Oldest first, each slice judged against the graph as it is by then."""
    judged: set[Key] = set()
    async for rows in _older_rows(store, "processed", before):
        yield await _judge(await store.settled(), rows, before, judged)
    async for rows in _older_rows(store, "failed", before):
        yield Slice(len(rows), [row["_id"] for row in rows if row.get("resolved") is True])


async def _older_rows(store: Store, status: str, before: int) -> AsyncIterator[list[Document]]:
    fields = [*SIGHTING_FIELDS, "resolved", shape_field((await store.active()).number)]
    match: Document = {"status": status, "time": {"$lt": before}}
    order = [("time", 1), ("_id", 1)]
    events = store.database["events"]
    while rows := await events.find(match, fields, sort=order, limit=_ROWS_PER_SLICE, hint="status").to_list(
        None
    ):
        yield rows
        time, key = rows[-1]["time"], rows[-1]["_id"]
        match |= {
            "time": {"$gte": time, "$lt": before},
            "$or": [{"time": {"$gt": time}}, {"_id": {"$gt": key}}],
        }


async def _judge(generation: Generation, rows: list[Document], before: int, judged: set[Key]) -> Slice:
    found = [sighting_of_row(row, generation.number) for row in rows if shape_field(generation.number) in row]
    shapes = await generation.shapes.load(sighting.shape for sighting in found)
    keys = {s: s.unit_key(shapes[s.shape]) for s in found if s.shape in shapes}
    wanted = set(keys.values()) - judged
    units = {unit.key: unit for unit in await runs.find(generation.runs, {"_id": {"$in": list(wanted)}})}
    run_ids = {unit.key: unit.run_id for unit in units.values() if unit.run_id}
    judged.update(run_ids)

    # A run is judged once and whole, whichever slices its events fall in.
    events: dict[Key, list[Sighting]] = defaultdict(list)
    for sighting, key in keys.items():
        if (
            key in wanted
            and key not in run_ids
            and (sighting.run_id is None or not shapes[sighting.shape].subject)
        ):
            events[key].append(sighting)
    of_runs = await history.sightings_of_runs(generation, run_ids.values(), Window(end=before))
    shapes |= await generation.shapes.load(sighting.shape for sighting in of_runs)
    for sighting in of_runs:
        if sighting.shape in shapes and (key := sighting.unit_key(shapes[sighting.shape])) in run_ids:
            events[key].append(sighting)

    needed_units, needed_events = await _needed(generation, shapes, list(units.values()))
    result = Slice(len(rows))
    for key, own in events.items():
        unit = units.get(key)
        is_old = unit is None or time_of(unit.last) < before
        if is_old and key not in needed_units and needed_events.isdisjoint(s.stamp for s in own):
            result.events += [event_of(sighting.stamp) for sighting in own]
            result.runs += key in run_ids
        elif unit is not None:
            result.events += [
                event_of(stamp) for stamp in _empty_checkpoints(unit, own, shapes) - needed_events
            ]
    return result


async def _needed(
    generation: Generation, shapes: dict[Key, Shape], units: list[Unit]
) -> tuple[set[Key], set[Stamp]]:
    """The units and the single events that the state of these shapes' assets and relations rests on."""
    named = await assets.load(
        generation.assets, list({key for shape in shapes.values() for key in shape.mentions})
    )
    permanent = {key for shape in shapes.values() for key, a in shape.assertions.items() if a.is_permanent}
    links = await relations.load(generation.relations, list(permanent))
    stamps = {link.last_permanent for link in links.values() if link.last_permanent}
    keys = {
        u.key
        for u in units
        if u.tier and (u.subject not in named or is_current(u, named[u.subject].baseline))
    }
    for asset in named.values():
        keys.update(holder.unit for holder in (asset.writer, asset.latest_run) if holder)
        stamps.update(source.stamp for source in asset.facets.values())
        if asset.drop:
            # What brought it back must stay as long as the drop does.
            stamps.update(stamp for stamp, _ in (asset.drop, *asset.writes) if stamp >= asset.drop[0])
        if asset.is_retired:
            stamps.add(asset.last)
    return keys, stamps


def _empty_checkpoints(unit: Unit, events: list[Sighting], shapes: dict[Key, Shape]) -> set[Stamp]:
    if not unit.streaming or not unit.streaming[1]:
        return set()
    checkpoints = {
        s.stamp
        for s in events
        if s.event_type not in ("START", "COMPLETE", "FAIL", "ABORT") and not shapes[s.shape].tier
    }
    telling = {unit.first, unit.last, unit.streaming[0], *([unit.parent.stamp] if unit.parent else [])}
    if unit.started is None and unit.ending is None:
        telling.add(min((s.stamp for s in events if s.event_type == "RUNNING"), default=unit.first))
    return checkpoints - telling

"""Chooses the old events that today's state does not rest on."""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.rules.run import Run, is_current
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, event_of, time_of
from wakeline_store.events.rows import OCCURRENCE_FIELDS, occurrence_of_row, structure_field
from wakeline_store.graph import assets as asset_documents
from wakeline_store.graph import history, relations
from wakeline_store.graph import runs as run_documents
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
    decided: set[Key] = set()
    async for rows in _older_rows(store, "processed", before):
        yield await _choose(await store.folded(), rows, before, decided)
    async for rows in _older_rows(store, "failed", before):
        yield Slice(len(rows), [row["_id"] for row in rows if row.get("resolved") is True])


async def _older_rows(store: Store, status: str, before: int) -> AsyncIterator[list[Document]]:
    fields = [*OCCURRENCE_FIELDS, "resolved", structure_field((await store.active()).number)]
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


async def _choose(generation: Generation, rows: list[Document], before: int, decided: set[Key]) -> Slice:
    found = [
        occurrence_of_row(row, generation.number) for row in rows if structure_field(generation.number) in row
    ]
    structures = await generation.structures.load(occurrence.structure for occurrence in found)
    keys = {s: s.run_key(structures[s.structure]) for s in found if s.structure in structures}
    wanted = set(keys.values()) - decided
    runs = {run.key: run for run in await run_documents.find(generation.runs, {"_id": {"$in": list(wanted)}})}
    run_ids = {run.key: run.run_id for run in runs.values() if run.run_id}
    decided.update(run_ids)

    # A run is judged once and whole, whichever slices its events fall in.
    events: dict[Key, list[Occurrence]] = defaultdict(list)
    for occurrence, key in keys.items():
        if (
            key in wanted
            and key not in run_ids
            and (occurrence.run_id is None or not structures[occurrence.structure].main_asset)
        ):
            events[key].append(occurrence)
    of_runs = await history.occurrences_of_runs(generation, run_ids.values(), Window(end=before))
    structures |= await generation.structures.load(occurrence.structure for occurrence in of_runs)
    for occurrence in of_runs:
        if (
            occurrence.structure in structures
            and (key := occurrence.run_key(structures[occurrence.structure])) in run_ids
        ):
            events[key].append(occurrence)

    needed_runs, needed_events = await _needed(generation, structures, list(runs.values()))
    result = Slice(len(rows))
    for key, own in events.items():
        run = runs.get(key)
        is_old = run is None or time_of(run.last) < before
        if is_old and key not in needed_runs and needed_events.isdisjoint(s.order for s in own):
            result.events += [event_of(occurrence.order) for occurrence in own]
            result.runs += key in run_ids
        elif run is not None:
            result.events += [
                event_of(order) for order in _empty_checkpoints(run, own, structures) - needed_events
            ]
    return result


async def _needed(
    generation: Generation, structures: dict[Key, EventStructure], runs: list[Run]
) -> tuple[set[Key], set[EventOrder]]:
    """The runs and the single events that the state of these structures' assets and relations rests on."""
    named = await asset_documents.load(
        generation.assets, list({key for structure in structures.values() for key in structure.assets})
    )
    permanent = {
        key for structure in structures.values() for key, a in structure.edges.items() if a.is_permanent
    }
    links = await relations.load(generation.relations, list(permanent))
    orders = {link.last_permanent for link in links.values() if link.last_permanent}
    keys = {
        u.key
        for u in runs
        if u.level and (u.main_asset not in named or is_current(u, named[u.main_asset].baseline))
    }
    for asset in named.values():
        keys.update(holder.run for holder in (asset.writer, asset.latest_run) if holder)
        orders.update(source.order for source in asset.facets.values())
        if asset.drop:
            # What brought it back must stay as long as the drop does.
            orders.update(order for order, _ in (asset.drop, *asset.writes) if order >= asset.drop[0])
        if asset.is_retired:
            orders.add(asset.last)
    return keys, orders


def _empty_checkpoints(
    run: Run, events: list[Occurrence], structures: dict[Key, EventStructure]
) -> set[EventOrder]:
    if not run.streaming or not run.streaming[1]:
        return set()
    checkpoints = {
        s.order
        for s in events
        if s.event_type not in ("START", "COMPLETE", "FAIL", "ABORT") and not structures[s.structure].level
    }
    telling = {run.first, run.last, run.streaming[0], *([run.parent.order] if run.parent else [])}
    if run.started is None and run.ending is None:
        telling.add(min((s.order for s in events if s.event_type == "RUNNING"), default=run.first))
    return checkpoints - telling

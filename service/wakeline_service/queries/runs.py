"""Runs: the list, and one run in full."""

from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key, comparable_run_id, parse_public_id
from wakeline_schemas.masking import mask_facet, mask_text
from wakeline_schemas.openlineage import Event, RunEvent
from wakeline_schemas.queries import RunQuery
from wakeline_schemas.times import event_of, time_of
from wakeline_service.queries.past import known_by
from wakeline_service.queries.past_runs import as_known
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.runs import ended_or_among, matching
from wakeline_store.mongo.window import ALWAYS, Window

_MOST_DESCENDANTS = 10_000


@dataclass(slots=True)
class UsedDataset:
    event_asset: EventAsset
    facets: dict[str, Any] = field(default_factory=dict)
    partition: str | None = None  # the exact name, where the naming rules shortened it


@dataclass(slots=True)
class RunDescription:
    run: Run
    job: AssetState
    inputs: dict[Key, UsedDataset] = field(default_factory=dict)
    outputs: dict[Key, UsedDataset] = field(default_factory=dict)
    facets: dict[str, Any] = field(default_factory=dict)


async def search(generation: Generation, query: RunQuery) -> tuple[int, list[tuple[Run, AssetState]]]:
    named, asset, using = None, None, set()
    if query.job_namespace is not None or query.job_name is not None:
        named = await generation.assets.jobs_named(query.job_namespace, query.job_name)
    if query.asset is not None:
        if (asset := parse_public_id("asset", query.asset)) is None:
            return 0, []
        using = await generation.lineages.using(asset)
    known, match = known_by(query), matching(query, named, asset, using)
    if known.end is not None and (query.state, query.parent_run_id, query.root_run_id) != (None,) * 3:
        # A run that went on is stored as it ended, so its earlier events decide whether it matches.
        in_any_state = matching(query.model_copy(update={"state": None}), named, asset, using)
        going_on = await generation.runs.under_way_among(in_any_state, known.end)
        kept = [run.key for run in await as_known(generation, going_on, known) if _fits(run, query)]
        match = ended_or_among(match, known.end, kept)
    total, runs = await generation.runs.search(match, query)
    runs = sorted(await as_known(generation, runs, known), key=lambda run: run.first, reverse=True)
    jobs = await generation.assets.summaries({run.main_asset for run in runs})
    return total, [(run, jobs[run.main_asset]) for run in runs if run.main_asset in jobs]


def _fits(run: Run, query: RunQuery) -> bool:
    above = (
        (query.parent_run_id, run.parent_run_id),
        (query.root_run_id, run.parent.root_run_id if run.parent else None),
    )
    return query.state in (None, run.state) and all(
        wanted is None or comparable_run_id(wanted) == had for wanted, had in above
    )


async def whole_as_known(generation: Generation, run: Run, known: Window) -> Run | None:
    """With all its structures, each at its last event by then. None if it had not begun."""
    if known.holds(time_of(run.last)):
        return run
    if not (found := await as_known(generation, [run], known, whole=True)):
        return None
    (cut,) = found
    later = {key for key, seen in cut.structures.items() if not known.holds(time_of(seen.last))}
    async with aclosing(generation.history.backwards(cut.run_id or "", time_of(cut.last) + 1)) as earlier:
        while later and (each := await anext(earlier, None)):
            if each.structure in later:
                later.remove(each.structure)
                cut.structures[each.structure] = replace(cut.structures[each.structure], last=each.order)
    return cut


async def describe(
    events: EventReader, generation: Generation, run: Run, known: Window = ALWAYS
) -> RunDescription | None:
    """The run must come from `whole_as_known`."""
    job = (await generation.assets.summaries([run.main_asset])).get(run.main_asset)
    if job is None or run.run_id is None:
        return None
    await generation.run_structures.fill([run])
    structures = await generation.structures.load(run.structures)
    description = RunDescription(run, job)
    oldest_first = sorted(structures.values(), key=lambda each: run.structures[each.key].last)
    for structure in oldest_first:
        _add_datasets(description, structure)
    # Events of one structure carry the same facet names, so only the latest to have each name is opened.
    latest = {place: each.key for each in oldest_first for place in _facet_places(description, each)}
    needed = set(latest.values())
    for structure in (each for each in oldest_first if each.key in needed):
        if isinstance(event := await _reopen_latest(events, generation, run, structure.key), RunEvent):
            _add_facets(description, structure, event)
    descendants = await _descendants(generation, run.run_id)
    descendants = await as_known(generation, descendants, known, whole=True)
    theirs = await generation.structures.load({key for each in descendants for key in each.data_flow})
    for structure in theirs.values():
        _add_datasets(description, structure)
    return description


async def _descendants(generation: Generation, run_id: str) -> list[Run]:
    """Nearest first. Runs can name each other as parents."""
    found: list[Run] = []
    for parents in (levels := Levels([run_id])):
        if len(found) >= _MOST_DESCENDANTS:
            break
        children = await generation.runs.children_of(parents, _MOST_DESCENDANTS - len(found))
        found += children
        levels.go_to(child.run_id for child in children if child.run_id)
    return found


def _facet_places(run: RunDescription, structure: EventStructure) -> Iterator[object]:
    yield from structure.run_facets
    for key, event_asset in structure.assets.items():
        # Only the payload tells on which side a facet stands.
        side = structure.key if key in run.inputs and key in run.outputs else None
        yield from ((key, side, name) for names in event_asset.listings.values() for name in names)
        if event_asset.values.get("partitioned") and event_asset.listings:
            yield key, side


async def _reopen_latest(
    events: EventReader, generation: Generation, run: Run, structure: Key
) -> Event | None:
    last = run.structures[structure].last
    if event := await reopen(events, event_of(last), generation.number):
        return event
    # An event's lineage is stored just before the event.
    async with aclosing(generation.history.backwards(run.run_id or "", time_of(last) + 1)) as earlier:
        async for each in earlier:
            if each.structure == structure:
                return await reopen(events, event_of(each.order), generation.number)
    return None


def _add_datasets(run: RunDescription, structure: EventStructure) -> None:
    for edge in structure.edges.values():
        if edge.type == "reads" and edge.target == structure.main_asset:
            run.inputs.setdefault(edge.source, UsedDataset(structure.assets[edge.source]))
        elif edge.type == "writes" and edge.source == structure.main_asset:
            run.outputs.setdefault(edge.target, UsedDataset(structure.assets[edge.target]))


def _add_facets(run: RunDescription, structure: EventStructure, event: RunEvent) -> None:
    _overwrite(run.facets, structure.run_facets, event.run.facets)
    listed = sorted_datasets(event)
    for key, event_asset in structure.assets.items():
        for position, names in event_asset.listings.items():
            role, _, dataset = listed[position]
            used = run.inputs if role == "inputs" else run.outputs
            _overwrite(used[key].facets, names, io_facets_of(role, dataset))
            if event_asset.values.get("partitioned") and dataset.name != event_asset.name:
                used[key].partition = mask_text(dataset.name)


def _overwrite(merged: dict[str, Any], names: list[str], facets: Any) -> None:
    for name in names:
        facet = facet_in(facets, name)
        if is_deleted(facet):
            merged.pop(name, None)
        else:
            merged[name] = mask_facet(name, facet)

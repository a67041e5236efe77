"""Runs: the list, and one run in full."""

from dataclasses import dataclass, field
from typing import Any, get_args

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.rules.run import Unit
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Mention, Shape
from wakeline_schemas.ids import Key, comparable_run_id, parse_public_id
from wakeline_schemas.kinds import RunState
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import RunEvent
from wakeline_schemas.queries import RunQuery
from wakeline_schemas.times import event_of
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.graph import assets, history, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.encoding import stored_text
from wakeline_store.mongo.paging import find_page
from wakeline_store.store import Store


@dataclass(slots=True)
class UsedDataset:
    mention: Mention
    facets: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class RunDescription:
    unit: Unit
    job: AssetState
    inputs: dict[Key, UsedDataset] = field(default_factory=dict)
    outputs: dict[Key, UsedDataset] = field(default_factory=dict)
    facets: dict[str, Any] = field(default_factory=dict)


async def search(generation: Generation, query: RunQuery) -> tuple[int, list[tuple[Unit, AssetState]]]:
    """Newest first, by each run's first event."""
    # Naming every state lets one index serve the list with and without this filter.
    clauses: list[Document] = [{"state": query.state or {"$in": list(get_args(RunState))}}]
    for name, run_id in (("runId", query.run_id), ("parentRunId", query.parent_run_id)):
        if run_id is not None:
            clauses.append({name: stored_text(comparable_run_id(run_id))})
    for operator, time in (("$gte", query.start), ("$lt", query.end)):
        if time is not None:
            clauses.append({"first": {operator: runs.start_of(time)}})
    if query.job_namespace is not None or query.job_name is not None:
        named = generation.assets.find(
            assets.naming_match("job", query.job_namespace, query.job_name), ["_id"]
        )
        clauses.append({"subject": {"$in": [job["_id"] for job in await named.to_list(None)]}})
    if query.asset is not None:
        if (asset := parse_public_id("asset", query.asset)) is None:
            return 0, []
        clauses.append(await _using(generation, asset))
    total, page = await find_page(
        generation.runs, {"$and": clauses}, [("first", -1)], query.offset, query.limit
    )
    units = [runs.from_document(document) for document in page]
    jobs = await assets.load(generation.assets, list({unit.subject for unit in units}), assets.SUMMARY_FIELDS)
    return total, [(unit, jobs[unit.subject]) for unit in units if unit.subject in jobs]


async def identified_by(generation: Generation, text: str) -> list[Unit]:
    """The run with this id, or else the runs with this `runId`."""
    key = parse_public_id("run", text)
    match = (
        {"_id": key, "runId": {"$exists": True}} if key else {"runId": stored_text(comparable_run_id(text))}
    )
    return await runs.find(generation.runs, match)


async def describe(store: Store, generation: Generation, unit: Unit) -> RunDescription | None:
    job = (await assets.load(generation.assets, [unit.subject], assets.SUMMARY_FIELDS)).get(unit.subject)
    if job is None or unit.run_id is None:
        return None
    # Events of one shape carry the same facet names, so the latest of each shape says it all.
    sightings = sorted(await history.sightings_of_runs(generation, [unit.run_id]), key=lambda s: s.stamp)
    latest = {sighting.shape: sighting.stamp for sighting in sightings}
    shapes = await generation.shapes.load(latest)
    description = RunDescription(unit, job)
    for key in sorted(shapes, key=latest.__getitem__):
        if shapes[key].subject == unit.subject:
            event = await reopen(store, event_of(latest[key]), generation.number)
            if isinstance(event, RunEvent):
                _merge(description, shapes[key], event)
    return description


def _merge(run: RunDescription, shape: Shape, event: RunEvent) -> None:
    _overwrite(run.facets, shape.run_facets, event.run.facets)
    for assertion in shape.assertions.values():
        if assertion.type == "reads" and assertion.target == shape.subject:
            run.inputs.setdefault(assertion.source, UsedDataset(shape.mentions[assertion.source]))
        elif assertion.type == "writes" and assertion.source == shape.subject:
            run.outputs.setdefault(assertion.target, UsedDataset(shape.mentions[assertion.target]))
    listed = sorted_datasets(event)
    for key, mention in shape.mentions.items():
        for position, names in mention.listings.items():
            role, _, dataset = listed[position]
            used = run.inputs if role == "inputs" else run.outputs
            _overwrite(used[key].facets, names, io_facets_of(role, dataset))


def _overwrite(merged: dict[str, Any], names: list[str], facets: Any) -> None:
    for name in names:
        facet = facet_in(facets, name)
        if is_deleted(facet):
            merged.pop(name, None)
        else:
            merged[name] = mask_facet(name, facet)


async def _using(generation: Generation, asset: Key) -> Document:
    keys = [key for end in ("sources", "targets") for key in await generation.shapes.with_end(end, [asset])]
    subjects = {shape.subject for shape in (await generation.shapes.load(keys)).values()}
    return {"$or": [{"subject": asset}, {"subject": {"$in": list(subjects)}, "shapes": {"$in": keys}}]}

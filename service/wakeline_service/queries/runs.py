"""Runs: the list, and one run in full."""

from dataclasses import dataclass, field
from typing import Any, get_args

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_schemas.ids import Key, comparable_run_id, parse_public_id
from wakeline_schemas.kinds import RunState
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import RunEvent
from wakeline_schemas.queries import RunQuery
from wakeline_schemas.times import event_of
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.graph import assets as asset_documents
from wakeline_store.graph import history
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.encoding import stored_text
from wakeline_store.mongo.paging import find_page
from wakeline_store.store import Store


@dataclass(slots=True)
class UsedDataset:
    event_asset: EventAsset
    facets: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class RunDescription:
    run: Run
    job: AssetState
    inputs: dict[Key, UsedDataset] = field(default_factory=dict)
    outputs: dict[Key, UsedDataset] = field(default_factory=dict)
    facets: dict[str, Any] = field(default_factory=dict)


async def search(generation: Generation, query: RunQuery) -> tuple[int, list[tuple[Run, AssetState]]]:
    """Newest first, by each run's first event."""
    # Naming every state lets one index serve the list with and without this filter.
    clauses: list[Document] = [{"state": query.state or {"$in": list(get_args(RunState))}}]
    for name, run_id in (("runId", query.run_id), ("parentRunId", query.parent_run_id)):
        if run_id is not None:
            clauses.append({name: stored_text(comparable_run_id(run_id))})
    for operator, time in (("$gte", query.start), ("$lt", query.end)):
        if time is not None:
            clauses.append({"first": {operator: run_documents.start_of(time)}})
    if query.job_namespace is not None or query.job_name is not None:
        named = generation.assets.find(
            asset_documents.naming_match("job", query.job_namespace, query.job_name), ["_id"]
        )
        clauses.append({"subject": {"$in": [job["_id"] for job in await named.to_list(None)]}})
    if query.asset is not None:
        if (asset := parse_public_id("asset", query.asset)) is None:
            return 0, []
        clauses.append(await _using(generation, asset))
    total, page = await find_page(
        generation.runs, {"$and": clauses}, [("first", -1)], query.offset, query.limit
    )
    runs = [run_documents.from_document(document) for document in page]
    jobs = await asset_documents.load(
        generation.assets, list({run.main_asset for run in runs}), asset_documents.SUMMARY_FIELDS
    )
    return total, [(run, jobs[run.main_asset]) for run in runs if run.main_asset in jobs]


async def identified_by(generation: Generation, text: str) -> list[Run]:
    """The run with this id, or else the runs with this `runId`."""
    key = parse_public_id("run", text)
    match = (
        {"_id": key, "runId": {"$exists": True}} if key else {"runId": stored_text(comparable_run_id(text))}
    )
    return await run_documents.find(generation.runs, match)


async def describe(store: Store, generation: Generation, run: Run) -> RunDescription | None:
    job = (
        await asset_documents.load(generation.assets, [run.main_asset], asset_documents.SUMMARY_FIELDS)
    ).get(run.main_asset)
    if job is None or run.run_id is None:
        return None
    # Events of one structure carry the same facet names, so the latest of each structure says it all.
    occurrences = sorted(await history.occurrences_of_runs(generation, [run.run_id]), key=lambda s: s.order)
    latest = {occurrence.structure: occurrence.order for occurrence in occurrences}
    structures = await generation.structures.load(latest)
    description = RunDescription(run, job)
    for key in sorted(structures, key=latest.__getitem__):
        if structures[key].main_asset == run.main_asset:
            event = await reopen(store, event_of(latest[key]), generation.number)
            if isinstance(event, RunEvent):
                _merge(description, structures[key], event)
    return description


def _merge(run: RunDescription, structure: EventStructure, event: RunEvent) -> None:
    _overwrite(run.facets, structure.run_facets, event.run.facets)
    for edge in structure.edges.values():
        if edge.type == "reads" and edge.target == structure.main_asset:
            run.inputs.setdefault(edge.source, UsedDataset(structure.assets[edge.source]))
        elif edge.type == "writes" and edge.source == structure.main_asset:
            run.outputs.setdefault(edge.target, UsedDataset(structure.assets[edge.target]))
    listed = sorted_datasets(event)
    for key, event_asset in structure.assets.items():
        for position, names in event_asset.listings.items():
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
    keys = [
        key for end in ("sources", "targets") for key in await generation.structures.with_end(end, [asset])
    ]
    main_assets = {structure.main_asset for structure in (await generation.structures.load(keys)).values()}
    return {"$or": [{"subject": asset}, {"subject": {"$in": list(main_assets)}, "shapes": {"$in": keys}}]}

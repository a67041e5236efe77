"""Runs: the list, and one run in full."""

from dataclasses import dataclass, field
from typing import Any

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import RunEvent
from wakeline_schemas.queries import RunQuery
from wakeline_schemas.times import event_of
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation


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
    named, asset, using = None, None, []
    if query.job_namespace is not None or query.job_name is not None:
        named = await generation.assets.jobs_named(query.job_namespace, query.job_name)
    if query.asset is not None:
        if (asset := parse_public_id("asset", query.asset)) is None:
            return 0, []
        using = [
            key
            for end in ("sources", "targets")
            for key in await generation.structures.with_end(end, [asset])
        ]
    total, runs = await generation.runs.search(query, named, asset, await generation.structures.load(using))
    jobs = await generation.assets.summaries({run.main_asset for run in runs})
    return total, [(run, jobs[run.main_asset]) for run in runs if run.main_asset in jobs]


async def describe(events: EventReader, generation: Generation, run: Run) -> RunDescription | None:
    job = (await generation.assets.summaries([run.main_asset])).get(run.main_asset)
    if job is None or run.run_id is None:
        return None
    # Events of one structure carry the same facet names, so the latest of each structure says it all.
    occurrences = sorted(await generation.history.of_runs([run.run_id]), key=lambda s: s.order)
    latest = {occurrence.structure: occurrence.order for occurrence in occurrences}
    structures = await generation.structures.load(latest)
    description = RunDescription(run, job)
    for key in sorted(structures, key=latest.__getitem__):
        if structures[key].main_asset == run.main_asset:
            event = await reopen(events, event_of(latest[key]), generation.number)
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

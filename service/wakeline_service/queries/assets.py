"""One asset in full."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from wakeline_lineage.facets import FACETS
from wakeline_lineage.parse.lineage_fields import sorted_datasets
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Column, EventAsset
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import JobEvent
from wakeline_schemas.times import EventOrder, event_of
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation


@dataclass(slots=True)
class Description:
    asset: AssetState
    shown: dict[str, Any]  # the fields that facets yield
    facets: dict[str, Any]
    aliases: list[AssetState]


@dataclass(slots=True)
class SchemaVersion:
    columns: list[Column]
    first: EventOrder
    last: EventOrder
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    retyped: list[tuple[str, str | None, str | None]] = field(default_factory=list)


async def describe(events: EventReader, generation: Generation, key: Key) -> Description | None:
    asset = (await generation.assets.load([key])).get(key)
    if asset is None:
        return None
    links = await generation.relations.aliases([key])
    others = {end for link in links for end in (link.source, link.target)} - {key}
    aliases = await generation.assets.summaries(sorted(others))
    facets = await _merged_facets(events, generation, asset)
    return Description(
        asset, await _shown(generation, asset), facets, [aliases[alias] for alias in sorted(aliases)]
    )


async def schema_history(generation: Generation, key: Key) -> list[SchemaVersion] | None:
    seen_ranges = await generation.history.seen_ranges(await generation.structures.naming([key]))
    if not seen_ranges:
        return None
    by_text: dict[str, SchemaVersion] = {}
    for structure in (await generation.structures.load(seen_ranges)).values():
        event_asset, seen = structure.assets[key], seen_ranges[structure.key]
        if event_asset.schema_text is not None:
            if event_asset.schema_text not in by_text:
                by_text[event_asset.schema_text] = SchemaVersion(event_asset.columns(), seen.first, seen.last)
            version = by_text[event_asset.schema_text]
            version.first, version.last = min(version.first, seen.first), max(version.last, seen.last)
    versions = sorted(by_text.values(), key=lambda version: version.first)
    old: dict[str, str | None] = {}
    for version in versions:
        new = {column.name: column.type for column in version.columns}
        version.added = [name for name in new if name not in old]
        version.removed = [name for name in old if name not in new]
        version.retyped = [
            (name, old[name], new[name]) for name in new if name in old and old[name] != new[name]
        ]
        old = new
    return versions


async def _shown(generation: Generation, asset: AssetState) -> dict[str, Any]:
    showing = {facet.name: facet.shows for facet in FACETS if facet.shows}
    sources = {name: source.structure for name, source in asset.live_facets().items() if name in showing}
    structures, shown = await generation.structures.load(sources.values()), dict[str, Any]()
    for name, show in showing.items():
        structure = structures.get(sources.get(name, b""))
        shown |= show(structure.assets[asset.key] if structure else EventAsset(asset.key, asset.type, "", ""))
    return shown


async def _merged_facets(events: EventReader, generation: Generation, asset: AssetState) -> dict[str, Any]:
    sources = asset.live_facets()
    # An event's lineage is stored just before the event, so ask for each structure's latest that is there.
    latest = await generation.history.latest({s.structure for s in sources.values()})
    names_by_event = defaultdict(list)
    for name, source in sources.items():
        if source.structure in latest:
            names_by_event[event_of(latest[source.structure])].append(name)
    facets = {}
    for event_key, names in names_by_event.items():
        if (event := await reopen(events, event_key, generation.number)) is None:
            continue
        if asset.type == "job" and isinstance(event, JobEvent):
            by_position = [event.job.facets]
        else:
            by_position = [dataset.facets for _, _, dataset in sorted_datasets(event)]
        for name in names:
            facets[name] = mask_facet(name, facet_in(by_position[sources[name].position], name))
    return dict(sorted(facets.items()))

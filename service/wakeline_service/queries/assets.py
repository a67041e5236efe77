"""One asset in full."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from wakeline_lineage.parse.lineage_fields import sorted_datasets
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Column
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import JobEvent
from wakeline_schemas.times import Stamp, event_of
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.graph import assets, history, relations
from wakeline_store.graph.generation import Generation
from wakeline_store.store import Store


@dataclass(slots=True)
class Description:
    asset: AssetState
    columns: list[Column]
    facets: dict[str, Any]
    aliases: list[AssetState]


@dataclass(slots=True)
class SchemaVersion:
    columns: list[Column]
    first: Stamp
    last: Stamp
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    retyped: list[tuple[str, str | None, str | None]] = field(default_factory=list)


async def describe(store: Store, key: Key) -> Description | None:
    generation = await store.settled()
    asset = (await assets.load(generation.assets, [key])).get(key)
    if asset is None:
        return None
    columns = []
    if schema := asset.live_facets().get("schema"):
        for shape in (await generation.shapes.load([schema.shape])).values():
            columns = shape.mentions[key].columns()
    links = await relations.permanent_links(generation.relations, [key], [])
    others = {end for link in links if link.type == "alias" for end in (link.source, link.target)} - {key}
    aliases = await assets.load(generation.assets, sorted(others), assets.SUMMARY_FIELDS)
    facets = await _merged_facets(store, generation, asset)
    return Description(asset, columns, facets, [aliases[alias] for alias in sorted(aliases)])


async def schema_history(generation: Generation, key: Key) -> list[SchemaVersion] | None:
    spans = await history.spans_of(generation, await generation.shapes.naming([key]))
    if not spans:
        return None
    by_text: dict[str, SchemaVersion] = {}
    for shape in (await generation.shapes.load(spans)).values():
        mention, span = shape.mentions[key], spans[shape.key]
        if mention.schema_text is not None:
            if mention.schema_text not in by_text:
                by_text[mention.schema_text] = SchemaVersion(mention.columns(), span.first, span.last)
            version = by_text[mention.schema_text]
            version.first, version.last = min(version.first, span.first), max(version.last, span.last)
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


async def _merged_facets(store: Store, generation: Generation, asset: AssetState) -> dict[str, Any]:
    sources = asset.live_facets()
    # An event's lineage is stored just before the event, so ask for each shape's latest that is there.
    latest = await history.edge_events(
        generation, list({s.shape for s in sources.values()}), history.ALWAYS, -1
    )
    names_by_event = defaultdict(list)
    for name, source in sources.items():
        if source.shape in latest:
            names_by_event[event_of(latest[source.shape])].append(name)
    facets = {}
    for event_key, names in names_by_event.items():
        if (event := await reopen(store, event_key, generation.number)) is None:
            continue
        if asset.type == "job" and isinstance(event, JobEvent):
            by_position = [event.job.facets]
        else:
            by_position = [dataset.facets for _, _, dataset in sorted_datasets(event)]
        for name in names:
            facets[name] = mask_facet(name, facet_in(by_position[sources[name].position], name))
    return dict(sorted(facets.items()))

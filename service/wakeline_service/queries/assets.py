"""One asset in full."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from wakeline_lineage.facets import FACETS
from wakeline_lineage.parse.lineage_fields import sorted_datasets
from wakeline_lineage.rules.schemas import columns_from, loosely
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import JobEvent
from wakeline_schemas.records import ColumnRecord
from wakeline_schemas.times import event_of, time_of
from wakeline_service.queries import past
from wakeline_service.queries.past_runs import add_latest_runs
from wakeline_service.queries.payloads import facet_in, reopen
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS, Window


@dataclass(slots=True)
class Description:
    asset: AssetState
    shown: dict[str, Any]  # the fields that facets yield
    facets: dict[str, Any]
    aliases: list[AssetState]


async def describe(
    events: EventReader, generation: Generation, key: Key, known: Window = ALWAYS
) -> Description | None:
    asset = await _state(generation, key, known)
    if asset is None:
        return None
    links = [link for link in await generation.relations.aliases([key]) if known.holds(time_of(link.first))]
    others = {end for link in links for end in (link.source, link.target)} - {key}
    aliases, _ = await past.states_at(generation, sorted(others), [], known)
    facets = await _merged_facets(events, generation, asset, known)
    return Description(
        asset, await _shown(generation, asset), facets, [aliases[alias] for alias in sorted(aliases)]
    )


async def _state(generation: Generation, key: Key, known: Window) -> AssetState | None:
    if known.end is None:
        return (await generation.assets.load([key])).get(key)
    states, _ = await past.states_of(generation, [key], known)
    await add_latest_runs(generation, states, known)
    return states.get(key)


async def _shown(generation: Generation, asset: AssetState) -> dict[str, Any]:
    showing = {facet.name: facet.shows for facet in FACETS if facet.shows}
    sources = {name: source.structure for name, source in asset.live_facets().items() if name in showing}
    structures, shown = await generation.structures.load(sources.values()), dict[str, Any]()
    for name, show in showing.items():
        structure = structures.get(sources.get(name, b""))
        shown |= show(structure.assets[asset.key] if structure else EventAsset(asset.key, asset.type, "", ""))
    return shown | {"columns": await columns_of(generation, asset)}


async def columns_of(generation: Generation, asset: AssetState) -> list[ColumnRecord]:
    """Of its latest full schema and its partial ones, each with its tags."""
    return column_records(asset, await generation.structures.load(column_structures(asset)))


def column_structures(asset: AssetState) -> list[Key]:
    return [*_tagging(asset), *(source.structure for source in asset.schema_sources())]


def _tagging(asset: AssetState) -> list[Key]:
    return [asset.facets["tags"].structure] if asset.column_tags else []


def column_records(asset: AssetState, structures: Mapping[Key, EventStructure]) -> list[ColumnRecord]:
    records = [
        c.as_record() for c in columns_from(asset.key, asset.schema, asset.live_partials(), structures)
    ]
    by_name = {loosely(each["name"]): each for each in records} | {each["name"]: each for each in records}
    for structure in filter(None, map(structures.get, _tagging(asset))):
        for column, key, value in structure.assets[asset.key].values.get("columnTags", ()):
            if record := by_name.get(column) or by_name.get(loosely(column)):
                record.setdefault("tags", []).append({"key": key, "value": value})
    return records


async def _merged_facets(
    events: EventReader, generation: Generation, asset: AssetState, known: Window
) -> dict[str, Any]:
    sources = asset.live_facets()
    # An event's lineage is stored just before the event, so ask for each structure's latest that is there.
    latest = await generation.history.latest({s.structure for s in sources.values()}, known)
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

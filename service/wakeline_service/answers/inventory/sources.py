"""The data sources that datasets name in their `dataSource` facets."""

from dataclasses import dataclass

from wakeline_schemas.times import EventOrder
from wakeline_service.answers.inventory.facets import Facets, text_in
from wakeline_service.answers.inventory.reading import Reading
from wakeline_store.graph.asset_lists import AssetLists

FACET = "dataSource"
_MOST_DATASETS = 1_000  # of each namespace


@dataclass(slots=True)
class DataSource:
    name: str
    uri: str | None
    first: EventOrder
    last: EventOrder


def source_name(facets: Facets) -> str | None:
    return text_in(facets, FACET, "name") or text_in(facets, FACET, "uri")


async def data_sources(reading: Reading) -> dict[str, DataSource]:
    keys = await AssetLists(reading.generation).with_facet(FACET, _MOST_DATASETS)
    datasets = await reading.generation.assets.load(
        keys, ["type", "namespace", "name", "first", "last", "facets"]
    )
    facets = await reading.facets.read(await reading.facets.places_of(datasets.values(), {FACET}))
    sources: dict[str, DataSource] = {}
    for each in sorted(datasets.values(), key=lambda each: each.last, reverse=True):
        if name := source_name(facets[each.key]):
            latest = DataSource(name, text_in(facets[each.key], FACET, "uri"), each.first, each.last)
            source = sources.setdefault(name, latest)
            source.first = min(source.first, each.first)
    return sources

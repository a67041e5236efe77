"""Datasets as they are now."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.records import ColumnRecord
from wakeline_service.answers.inventory.columns import Link, links_at
from wakeline_service.answers.inventory.facets import Facets, Place
from wakeline_service.answers.inventory.jobs import describing, description_of
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.runs import FullRun, facet_places, with_datasets
from wakeline_service.queries.assets import column_records, column_structures
from wakeline_store.graph.run_lists import RunLists

_MOST_READERS = 50


@dataclass(slots=True)
class FullDataset:
    """Where it says nothing itself, it shows what the primary name of its data does."""

    asset: AssetState
    primary: AssetState
    columns: list[ColumnRecord]
    description: str | None
    facets: Facets = field(default_factory=dict)
    writer: Key | None = None
    sources: list[Link] = field(default_factory=list)  # of its columns

    @property
    def is_deleted(self) -> bool:
        return self.asset.is_deleted or (self.primary.is_deleted and not self.asset.writes)


async def brief_datasets(
    reading: Reading, datasets: Sequence[AssetState], only_facets: Set[str] | None
) -> list[FullDataset]:
    """Without their writers and the sources of their columns."""
    found, places = await _described(reading, datasets, only_facets)
    facets = await reading.facets.read(places)
    for full in found:
        full.facets = facets[full.asset.key]
    return found


async def full_datasets(reading: Reading, datasets: Sequence[AssetState]) -> list[FullDataset]:
    """Their facets include the last writer's output facets, and the input facets of readers since."""
    found, places = await _described(reading, datasets, None)
    writers = await reading.current_writers(places)
    stored = await reading.generation.runs.load(filter(None, writers.values()))
    runs = await with_datasets(reading, stored.values())
    written = {owner: own for run in runs.values() for owner, own in facet_places(run, ()).items()}
    names = sorted({name for key in places for name in reading.names[key]})
    read = await _input_places(reading, names)
    links = await links_at(reading, names, upstream=True)
    for full in found:
        key = full.asset.key
        full.writer = writers.get(key)
        since = _start_of(runs.get(full.writer or b""))
        for name in reading.names[key]:
            places[key] += written.get((full.writer or b"", "outputs", name), ())
            places[key] += (place for place in read[name] if place.order >= since)
            full.sources += links[name]
    facets = await reading.facets.read(places)
    for full in found:
        full.facets = facets[full.asset.key]
    return found


def _start_of(writer: FullRun | None) -> bytes:
    return writer.run.first if writer else b""


async def _described(
    reading: Reading, datasets: Sequence[AssetState], only_facets: Set[str] | None
) -> tuple[list[FullDataset], dict[Key, list[Place]]]:
    await reading.learn_names(each.key for each in datasets)
    states = {each.key: each for each in datasets if each.key in reading.names}
    primaries = {key: reading.primary(key, key).key for key in states}
    if others := set(primaries.values()) - states.keys():
        states |= await reading.generation.assets.load(others)
    structures = await reading.generation.structures.load(
        key for each in states.values() for key in (*column_structures(each), *describing(each))
    )
    own_places = await reading.facets.places_of(states.values(), only_facets)
    found, places = [], {}
    for key, primary_key in primaries.items():
        asset = states[key]
        primary = states.get(primary_key, asset)
        columns = column_records(asset, structures) or column_records(primary, structures)
        description = description_of(asset, structures) or description_of(primary, structures)
        found.append(FullDataset(asset, primary, columns, description))
        places[key] = list({each.name: each for each in own_places[primary.key] + own_places[key]}.values())
    return found, places


async def _input_places(reading: Reading, datasets: list[Key]) -> defaultdict[Key, list[Place]]:
    generation, wanted = reading.generation, set(datasets)
    keys = await RunLists(generation).reading_structures(datasets, _MOST_READERS)
    listed = [
        (structure.key, key, position, name)
        for structure in (await generation.structures.load(keys)).values()
        for key in wanted & structure.assets.keys()
        for position, names in structure.assets[key].listings.items()
        for name in names
    ]
    latest = await generation.history.latest({structure for structure, *_ in listed})
    places = defaultdict[Key, list[Place]](list)
    for structure, key, position, name in listed:
        if structure in latest:
            places[key].append(Place(latest[structure], "inputs", position, name))
    return places

"""Runs with their own datasets and facets."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from wakeline_lineage.answers.retries import is_streaming
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import EventAsset, EventStructure
from wakeline_schemas.ids import Key
from wakeline_service.answers.inventory.facets import Facets, Holder, Place
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.version_ids import job_version
from wakeline_service.answers.last_writers import reading_ends
from wakeline_service.queries.run_status import earlier_starts

# Whose facets: a run, a holder in its events, and the asset that they are about.
_Owner = tuple[Key, Holder, Key]


@dataclass(slots=True)
class Use:
    dataset: EventAsset
    writer: Key | None = None  # of what the run read or wrote
    facets: Facets = field(default_factory=dict)  # its input or output facets


@dataclass(slots=True)
class FullRun:
    run: Run
    structures: list[EventStructure]  # oldest first
    descent: list[AssetState] = field(default_factory=list)  # from the root down to its job
    started: int | None = None
    parent_job: EventAsset | None = None
    inputs: dict[Key, Use] = field(default_factory=dict)
    outputs: dict[Key, Use] = field(default_factory=dict)
    facets: Facets = field(default_factory=dict)
    # What it said of its job and its datasets, for those that were asked about.
    asset_facets: dict[Key, Facets] = field(default_factory=dict)

    @property
    def job_version(self) -> Key | None:
        """None while a batch run may still name more datasets."""
        if self.run.ending is None and not is_streaming(self.run):
            return None
        return job_version(self.run.main_asset, self.inputs, self.outputs)


async def with_datasets(reading: Reading, runs: Iterable[Run]) -> dict[Key, FullRun]:
    """Only what their structures tell."""
    by_key, generation = {run.key: run for run in runs}, reading.generation
    await generation.run_structures.fill(by_key.values())
    structures = await generation.structures.load(key for run in by_key.values() for key in run.structures)
    found = {}
    for run in by_key.values():
        keys = sorted(structures.keys() & run.structures.keys(), key=lambda key: run.structures[key].last)
        full = found[run.key] = FullRun(run, [structures[key] for key in keys], started=run.started)
        for structure in full.structures:
            _add_datasets(full, structure)
    return found


async def brief_runs(reading: Reading, runs: Iterable[Run]) -> dict[Key, FullRun]:
    """Without facets, and without the writers of their inputs."""
    found = await with_datasets(reading, runs)
    descents = await reading.lines_of_descent(full.run.main_asset for full in found.values())
    found = {key: full for key, full in found.items() if full.run.main_asset in descents}
    unstarted = (full.run.summary() for full in found.values() if full.started is None)
    starts = await earlier_starts(reading.generation, list(filter(None, unstarted)))
    for key, full in found.items():
        full.descent, full.started = descents[full.run.main_asset], starts.get(key, full.started)
    return found


async def full_runs(reading: Reading, runs: Iterable[Run], about: Container[Key] = ()) -> dict[Key, FullRun]:
    found = await brief_runs(reading, runs)
    await _add_writers(reading, found.values())
    places = {owner: own for full in found.values() for owner, own in facet_places(full, about).items()}
    for (key, holder, asset), facets in (await reading.facets.read(places)).items():
        full = found[key]
        if holder == "run":
            full.facets = facets
        elif holder in ("inputs", "outputs"):
            (full.inputs if holder == "inputs" else full.outputs)[asset].facets = facets
        else:
            full.asset_facets[asset] = facets
    return found


async def _add_writers(reading: Reading, runs: Iterable[FullRun]) -> None:
    readers = [full for full in runs if full.inputs]
    ends = await reading_ends(reading.generation, (full.run for full in readers))
    writers = await reading.writers({(key, ends[full.run.key]) for full in readers for key in full.inputs})
    for full in readers:
        for key, use in full.inputs.items():
            use.writer = writers.get((key, ends[full.run.key]))


def facet_places(full: FullRun, about: Container[Key]) -> dict[_Owner, list[Place]]:
    """Events of one structure carry the same facet names, so only the latest to have each is opened."""
    latest: dict[tuple[_Owner, str, object], Place] = {}
    for structure in full.structures:
        order = full.run.structures[structure.key].last
        for holder, asset, position, name, side in _named_facets(full, structure, about):
            latest[(full.run.key, holder, asset), name, side] = Place(order, holder, position, name)
    places = defaultdict(list)
    for (owner, _, _), place in latest.items():
        places[owner].append(place)
    return places


def _named_facets(
    full: FullRun, structure: EventStructure, about: Container[Key]
) -> Iterator[tuple[Holder, Key, int, str, object]]:
    yield from (("run", b"", 0, name, None) for name in structure.run_facets)
    uses: list[tuple[Holder, dict[Key, Use]]] = [("inputs", full.inputs), ("outputs", full.outputs)]
    for key, asset in structure.assets.items():
        holders = [holder for holder, used in uses if key in used]
        for position, names in asset.listings.items():
            # Only the payload tells on which side a facet stands.
            side = (structure.key, position) if len(holders) > 1 else None
            yield from ((holder, key, position, name, side) for holder in holders for name in names)
        if key in about:
            yield from ((asset.type, key, position, name, None) for name, position in asset.facets.items())


def _add_datasets(full: FullRun, structure: EventStructure) -> None:
    for edge in structure.edges.values():
        if edge.type == "reads" and edge.target == structure.main_asset:
            full.inputs[edge.source] = Use(structure.assets[edge.source])
        elif edge.type == "writes" and edge.source == structure.main_asset:
            full.outputs[edge.target] = Use(structure.assets[edge.target], full.run.key)
        elif edge.type == "parent" and edge.target == structure.main_asset:
            full.parent_job = structure.assets[edge.source]

"""From an event's lineage fields to its structure."""

from dataclasses import dataclass
from typing import Any

from wakeline_lineage.building.builder import Rename, StructureBuilder, without_credentials
from wakeline_lineage.building.facet import FacetReader
from wakeline_lineage.building.fields import Entry, LineageFields
from wakeline_lineage.building.producer import Producer
from wakeline_lineage.facets import READERS
from wakeline_lineage.parse.lineage_fields import RETIRED_FACET, is_deleted
from wakeline_lineage.producers import PRODUCERS
from wakeline_lineage.structure import DELETED_FACET, EventAsset, EventStructure, encode_structure
from wakeline_schemas.limits import MAX_LABEL_CHARS
from wakeline_schemas.problems import Path, Problem


@dataclass(frozen=True, slots=True)
class Derived:
    structure: EventStructure
    encoded: bytes
    warnings: tuple[Problem, ...]

    @property
    def weight(self) -> int:
        return self.structure.weight + len(self.encoded) + 200 * len(self.warnings)


def derive(fields: LineageFields, rename: Rename | None = None) -> Derived:
    producer = PRODUCERS.get(fields.producer or "", Producer(""))
    fields = producer.prepare(fields, rename.presets if rename else frozenset())
    builder = StructureBuilder(rename, fields.root_job or fields.parent_job)
    run_facets: list[str] = []
    if fields.job is None:
        main_asset = _add_dataset(builder, fields.datasets[0], 0)
    else:
        main_asset = builder.job = builder.asset("job", fields.job.namespace, fields.job.name, ("job",))
        if main_asset is not None:
            _read_facets(builder, main_asset, fields.job, 0, ("job",))
            run_facets = _add_run(builder, main_asset, fields)
            job = without_credentials((fields.job.namespace, fields.job.name))
            if rename and rename.is_shared(job, fields.parent_job):
                builder.values["shared"] = True
            for position, entry in enumerate(fields.datasets):
                _add_dataset(builder, entry, position)
    if main_asset is not None:
        producer.finish(builder, fields)
    builder.attach_mappings()
    builder.keep_partitioned_tables()
    if main_asset is not None and fields.kind != "run":
        main_asset.is_retired = main_asset.facets.pop(RETIRED_FACET, DELETED_FACET) != DELETED_FACET
    main_key = None if main_asset is None else main_asset.key
    structure = EventStructure(
        fields.kind, main_key, builder.assets, builder.edges, run_facets, builder.is_streaming, builder.values
    )
    encoded = encode_structure(structure)
    structure.seal(encoded)
    # Sorted, because the order of an event's keys is not part of its content.
    return Derived(structure, encoded, tuple(sorted(builder.warnings)))


def _add_run(builder: StructureBuilder, job: EventAsset, fields: LineageFields) -> list[str]:
    path = ("run", "facets")
    if fields.root_job:
        builder.asset("job", *fields.root_job, (*path, "parent", "root", "job"))
    if fields.parent_job:
        parent = builder.asset("job", *fields.parent_job, (*path, "parent", "job"))
        if parent is not None and parent is not job:
            builder.relate("parent", parent, job, permanent=True)
    return sorted(
        name
        for name, facet in builder.members(fields.run_facets, path).items()
        if _is_usable(builder, job, READERS["run"].get(name), facet, (*path, name))
    )


def _add_dataset(builder: StructureBuilder, entry: Entry, position: int) -> EventAsset | None:
    path: Path = (entry.role,) if entry.position is None else (entry.role, entry.position)
    if not entry.name:
        builder.warn((*path, "name"), "is empty, so this dataset was left out")
        return None
    dataset = builder.asset("dataset", entry.namespace, entry.name, path)
    if dataset is None:
        return None
    if builder.job is not None:
        is_input = entry.role == "inputs"
        if is_input:
            builder.relate("reads", dataset, builder.job)
        else:
            builder.relate("writes", builder.job, dataset)
            dataset.is_output = True
        io_path = (*path, "inputFacets" if is_input else "outputFacets")
        dataset.listings[position] = sorted(builder.members(entry.io_facets, io_path))
    _read_facets(builder, dataset, entry, position, path)
    return dataset


def _read_facets(
    builder: StructureBuilder, asset: EventAsset, entry: Entry, position: int, path: Path
) -> None:
    readers = READERS[entry.role]
    for name, facet in builder.members(entry.facets, (*path, "facets")).items():
        facet_path = (*path, "facets", name)
        if len(name) > MAX_LABEL_CHARS:
            builder.warn(facet_path, f"has a name of over {MAX_LABEL_CHARS} characters, and was ignored")
        elif _is_usable(builder, asset, readers.get(name), facet, facet_path):
            asset.facets[name] = DELETED_FACET if is_deleted(facet) else position


def _is_usable(
    builder: StructureBuilder, asset: EventAsset, reader: FacetReader | None, facet: Any, path: Path
) -> bool:
    if reader is None or is_deleted(facet):
        return True
    return builder.object(facet, path) is not None and reader(builder, asset, facet, path)

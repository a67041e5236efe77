"""Edges that a job or a dataset declares outright."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import DATASETS, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.facets.column_lineage import field_entries, transformations
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read_dataset_lineage(builder: StructureBuilder, dataset: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before = builder.flaws
    sources = []
    for column, holder, holder_path in [(None, facet, path), *field_entries(builder, facet, path)]:
        for item, item_path in builder.objects(holder, "inputs", holder_path):
            source = _lineage_entity(builder, item, item_path)
            if source is None:
                continue
            sources.append(source.key)
            if source.type == "job":
                builder.relate("writes", source, dataset)
                continue
            feeds = builder.relate("feeds", source, dataset)
            if (source_column := builder.text(item, "field", item_path)) is not None:
                builder.map_column(feeds, source_column, column, transformations(builder, item, item_path))
    if not sources and builder.flaws > flaws_before:
        return False
    dataset.declared_sources = [*(dataset.declared_sources or ()), *sources]
    return True


def read_job_lineage(builder: StructureBuilder, _job: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before, found = builder.flaws, False
    for entry, entry_path in builder.objects(facet, "entries", path):
        target = _lineage_entity(builder, entry, entry_path)
        if target is None:
            continue
        found = True
        if target.type == "dataset":
            read_dataset_lineage(builder, target, entry, entry_path)
            continue
        for item, item_path in builder.objects(entry, "inputs", entry_path):
            if source := _lineage_entity(builder, item, item_path):
                is_job = source.type == "job"
                builder.relate("precedes" if is_job else "reads", source, target, permanent=is_job)
    return found or builder.flaws == flaws_before


def _lineage_entity(builder: StructureBuilder, item: Json, path: Path) -> EventAsset | None:
    entity_type = item.get("type")
    if entity_type == "DATASET":
        return builder.named_asset("dataset", item, path)
    if entity_type != "JOB":
        builder.ignore((*path, "type"), "DATASET or JOB")
        return None
    if builder.job is not None and item.get("namespace") is None and item.get("name") is None:
        return builder.job
    return builder.named_asset("job", item, path)


FACETS = [Facet("lineage", DATASETS, read_dataset_lineage), Facet("lineage", ("job",), read_job_lineage)]

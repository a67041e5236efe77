"""Facets that link assets. Each reader says whether it found anything to use."""

from typing import Any

from wakeline_lineage.facets.builder import StructureBuilder
from wakeline_lineage.facets.reading import check_length
from wakeline_lineage.structure import EventAsset, EventEdge
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import Path


def read_symlinks(builder: StructureBuilder, dataset: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    flaws_before, found = builder.flaws, False
    for identifier, identifier_path in builder.objects(facet, "identifiers", path):
        if other := builder.named_asset("dataset", identifier, identifier_path):
            found = True
            if other is not dataset:
                builder.relate("alias", dataset, other, permanent=True)
    return found or builder.flaws == flaws_before


def read_lifecycle(builder: StructureBuilder, dataset: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    change = builder.text(facet, "lifecycleStateChange", path, required=True)
    if change is None:
        return False
    if change.upper() == "DROP":
        dataset.is_dropped = True
    elif change.upper() == "RENAME" and facet.get("previousIdentifier") is not None:
        previous = builder.named_asset("dataset", facet["previousIdentifier"], (*path, "previousIdentifier"))
        if previous and previous is not dataset:
            previous.is_dropped = True
            builder.relate("feeds", previous, dataset, permanent=True)
    return True


def read_job_dependencies(
    builder: StructureBuilder, job: EventAsset, facet: dict[str, Any], path: Path
) -> bool:
    flaws_before, found = builder.flaws, False
    for side in ("upstream", "downstream"):
        for dependency, dependency_path in builder.objects(facet, side, path):
            if other := builder.named_asset("job", dependency.get("job"), (*dependency_path, "job")):
                found = True
                first, second = (other, job) if side == "upstream" else (job, other)
                builder.relate("precedes", first, second, permanent=True)
    return found or builder.flaws == flaws_before


def read_column_lineage(
    builder: StructureBuilder, dataset: EventAsset | None, facet: dict[str, Any], path: Path
) -> bool:
    """With no dataset to feed, as on an input, the sources only become assets."""
    flaws_before = builder.flaws
    feeds: dict[Key, EventEdge] = {}

    def add(holder: dict[str, Any], key: str, holder_path: Path, column: str | None) -> None:
        for input_field, input_path in builder.objects(holder, key, holder_path):
            source = builder.named_asset("dataset", input_field, input_path)
            if source is None or dataset is None:
                continue
            if source.key not in feeds:
                feeds[source.key] = builder.relate("feeds", source, dataset)
            source_column = builder.text(input_field, "field", input_path, required=True)
            if source_column is not None:
                steps = _transformations(builder, input_field, input_path) or _old_transformation(holder)
                builder.map_column(feeds[source.key], source_column, column, steps)

    for column, entry, entry_path in _field_entries(builder, facet, path):
        add(entry, "inputFields", entry_path, column)
    add(facet, "dataset", path, None)
    if not feeds and builder.flaws > flaws_before:
        return False
    if dataset is not None:
        dataset.column_sources = [*(dataset.column_sources or ()), *feeds]
    return True


def read_input_column_lineage(
    builder: StructureBuilder, _dataset: EventAsset, facet: dict[str, Any], path: Path
) -> bool:
    return read_column_lineage(builder, None, facet, path)


def read_dataset_lineage(
    builder: StructureBuilder, dataset: EventAsset, facet: dict[str, Any], path: Path
) -> bool:
    flaws_before = builder.flaws
    sources = []
    for column, holder, holder_path in [(None, facet, path), *_field_entries(builder, facet, path)]:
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
                builder.map_column(feeds, source_column, column, _transformations(builder, item, item_path))
    if not sources and builder.flaws > flaws_before:
        return False
    dataset.declared_sources = [*(dataset.declared_sources or ()), *sources]
    return True


def read_job_lineage(builder: StructureBuilder, _job: EventAsset, facet: dict[str, Any], path: Path) -> bool:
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


def _lineage_entity(builder: StructureBuilder, item: dict[str, Any], path: Path) -> EventAsset | None:
    entity_type = item.get("type")
    if entity_type == "DATASET":
        return builder.named_asset("dataset", item, path)
    if entity_type != "JOB":
        builder.ignore((*path, "type"), "DATASET or JOB")
        return None
    if builder.job is not None and item.get("namespace") is None and item.get("name") is None:
        return builder.job
    return builder.named_asset("job", item, path)


def _field_entries(
    builder: StructureBuilder, facet: dict[str, Any], path: Path
) -> list[tuple[str, dict[str, Any], Path]]:
    entries = []
    for column, entry in builder.members(facet.get("fields"), (*path, "fields")).items():
        entry_path = (*path, "fields", column)
        check_length(column, entry_path)
        if entry is not None and builder.object(entry, entry_path) is not None:
            entries.append((mask_text(column), entry, entry_path))
    return entries


def _transformations(builder: StructureBuilder, holder: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    steps = []
    for item, item_path in builder.objects(holder, "transformations", path):
        step: dict[str, Any] = {
            key: text
            for key in ("type", "subtype", "description")
            if (text := builder.text(item, key, item_path)) is not None
        }
        if type(item.get("masking")) is bool:
            step["masking"] = item["masking"]
        steps.append(step)
    return steps


def _old_transformation(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Before `transformations`, the facet described one for all of a column's sources."""
    step = {
        key: mask_text(entry[old_key][:1_000])
        for key, old_key in (("type", "transformationType"), ("description", "transformationDescription"))
        if type(entry.get(old_key)) is str
    }
    return [step] if step else []

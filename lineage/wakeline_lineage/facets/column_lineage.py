"""Which columns a dataset's columns are made from."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import Facet
from wakeline_lineage.building.reading import Json, check_length
from wakeline_lineage.structure import EventAsset, EventEdge
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import Path

# Values of an output. Its columns that the facet lists with no source, so that no mapping has them.
SOURCELESS = "sourcelessColumns"
# Pairs of a source column and a target, where the producer did not say which input has the source.
UNPLACED = "unplacedMappings"


def read_column_lineage(
    builder: StructureBuilder, dataset: EventAsset | None, facet: Json, path: Path
) -> bool:
    """With no dataset to feed, as on an input, the sources only become assets."""
    flaws_before = builder.flaws
    feeds: dict[Key, EventEdge] = {}

    def add(holder: Json, key: str, holder_path: Path, column: str | None) -> None:
        shared_steps = _old_transformation(holder)
        for input_field, input_path in builder.objects(holder, key, holder_path):
            source = builder.named_asset("dataset", input_field, input_path)
            if source is None or dataset is None:
                continue
            if source.key not in feeds:
                feeds[source.key] = builder.relate("feeds", source, dataset)
            source_column = builder.text(input_field, "field", input_path, required=True)
            if source_column is not None:
                steps = transformations(builder, input_field, input_path) or shared_steps
                builder.map_column(feeds[source.key], source_column, column, steps)

    sourceless = []
    for column, entry, entry_path in field_entries(builder, facet, path):
        add(entry, "inputFields", entry_path, column)
        if not entry.get("inputFields"):
            sourceless.append(column)
    add(facet, "dataset", path, None)
    if not feeds and builder.flaws > flaws_before:
        return False
    if dataset is not None:
        dataset.column_sources = [*(dataset.column_sources or ()), *feeds]
        if sourceless:
            dataset.values[SOURCELESS] = sorted({*dataset.values.get(SOURCELESS, ()), *sourceless})
    return True


def read_input_column_lineage(
    builder: StructureBuilder, _dataset: EventAsset, facet: Json, path: Path
) -> bool:
    return read_column_lineage(builder, None, facet, path)


def field_entries(builder: StructureBuilder, facet: Json, path: Path) -> list[tuple[str, Json, Path]]:
    entries = []
    for column, entry in builder.members(facet.get("fields"), (*path, "fields")).items():
        entry_path = (*path, "fields", column)
        check_length(column, entry_path)
        if entry is not None and builder.object(entry, entry_path) is not None:
            entries.append((mask_text(column), entry, entry_path))
    return entries


def transformations(builder: StructureBuilder, holder: Json, path: Path) -> list[Json]:
    steps = []
    for item, item_path in builder.objects(holder, "transformations", path):
        step: Json = {
            key: text
            for key in ("type", "subtype", "description")
            if (text := builder.text(item, key, item_path)) is not None
        }
        if type(item.get("masking")) is bool:
            step["masking"] = item["masking"]
        steps.append(step)
    return steps


def _old_transformation(entry: Json) -> list[Json]:
    """Before `transformations`, the facet described one for all of a column's sources."""
    step = {
        key: mask_text(entry[old_key])[:1_000]
        for key, old_key in (("type", "transformationType"), ("description", "transformationDescription"))
        if type(entry.get(old_key)) is str
    }
    return [step] if step else []


FACETS = [
    Facet("columnLineage", ("dataset", "outputs"), read_column_lineage),
    Facet("columnLineage", ("inputs",), read_input_column_lineage),
]

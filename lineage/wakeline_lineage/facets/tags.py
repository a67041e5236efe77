"""The tags of a job, a dataset or its columns."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import EVERYWHERE, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.limits import MAX_LABEL_CHARS, MAX_LABELS
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, asset: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before, found = builder.flaws, set()
    for item, item_path in builder.objects(facet, "tags", path):
        if (key := builder.text(item, "key", item_path, required=True)) is not None:
            value = builder.text(item, "value", item_path) or ""
            column = builder.text(item, "field", item_path) if asset.type == "dataset" else None
            found.add(tuple(text[:MAX_LABEL_CHARS] for text in (column or "", key, value)))
    if not found and builder.flaws > flaws_before:
        return False
    rows = sorted(found)
    asset.tags = [(key, value or None) for column, key, value in rows if not column][:MAX_LABELS]
    asset.values.pop("columnTags", None)
    if of_columns := [[column, key, value or None] for column, key, value in rows if column]:
        asset.values["columnTags"] = of_columns[:MAX_LABELS]
    return True


def keep_for_producer(_builder: StructureBuilder, _job: EventAsset, _facet: Json, _path: Path) -> bool:
    """What a run's tags describe depends on who sent them, so the producer's module reads them."""
    return True


FACETS = [Facet("tags", EVERYWHERE, read, "tags"), Facet("tags", ("run",), keep_for_producer)]

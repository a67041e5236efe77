"""The tags of a job or a dataset."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import EVERYWHERE, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, asset: EventAsset, facet: Json, path: Path) -> bool:
    if (tags := builder.labels(facet, path, "tags", "key", "value")) is not None:
        asset.tags = tags
    return tags is not None


FACETS = [Facet("tags", EVERYWHERE, read, "tags")]

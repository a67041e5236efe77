"""The description of a job or a dataset."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import EVERYWHERE, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.limits import MAX_NAME_CHARS
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, asset: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before = builder.flaws
    description = builder.text(facet, "description", path)
    if builder.flaws > flaws_before:
        return False
    asset.description = description and description[:MAX_NAME_CHARS]
    return True


FACETS = [Facet("documentation", EVERYWHERE, read, "description")]

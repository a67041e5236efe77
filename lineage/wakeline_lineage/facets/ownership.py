"""Who owns a job or a dataset."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import EVERYWHERE, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, asset: EventAsset, facet: Json, path: Path) -> bool:
    if (owners := builder.labels(facet, path, "owners", "name", "type")) is not None:
        asset.owners = owners
    return owners is not None


FACETS = [Facet("ownership", EVERYWHERE, read, "owners")]

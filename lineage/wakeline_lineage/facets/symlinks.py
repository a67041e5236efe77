"""Other names of a dataset."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import DATASETS, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, dataset: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before, found = builder.flaws, False
    for identifier, identifier_path in builder.objects(facet, "identifiers", path):
        if other := builder.named_asset("dataset", identifier, identifier_path):
            found = True
            if other is not dataset:
                builder.relate("alias", dataset, other, permanent=True)
    return found or builder.flaws == flaws_before


FACETS = [Facet("symlinks", DATASETS, read)]

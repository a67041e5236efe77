"""A dataset that was dropped or renamed."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import DATASETS, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, dataset: EventAsset, facet: Json, path: Path) -> bool:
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


FACETS = [Facet("lifecycleStateChange", DATASETS, read)]

"""Jobs that run before or after this one."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path


def read(builder: StructureBuilder, job: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before, found = builder.flaws, False
    for side in ("upstream", "downstream"):
        for dependency, dependency_path in builder.objects(facet, side, path):
            if other := builder.named_asset("job", dependency.get("job"), (*dependency_path, "job")):
                found = True
                first, second = (other, job) if side == "upstream" else (job, other)
                builder.relate("precedes", first, second, permanent=True)
    return found or builder.flaws == flaws_before


FACETS = [Facet("jobDependencies", ("run",), read)]

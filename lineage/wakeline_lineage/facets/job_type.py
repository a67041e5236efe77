"""Whether a job is a stream or a service, whose run may never complete."""

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path

_ENDLESS = ("STREAMING", "SERVICE")


def read(builder: StructureBuilder, _job: EventAsset, facet: Json, path: Path) -> bool:
    flaws_before = builder.flaws
    builder.is_streaming = (builder.text(facet, "processingType", path) or "").upper() in _ENDLESS
    if builder.flaws > flaws_before:
        builder.is_streaming = None
    return builder.is_streaming is not None


FACETS = [Facet("jobType", ("job",), read)]

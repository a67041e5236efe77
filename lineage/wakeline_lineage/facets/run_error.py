"""A run's error is only checked here. Its text is read from the payload when someone asks."""

from typing import Any

from wakeline_lineage.building.facet import PerRunFacet
from wakeline_lineage.building.reading import RunReader
from wakeline_schemas.problems import Path


def read(reader: RunReader, facet: Any, path: Path) -> bool:
    if reader.object(facet, path) is None:
        return False
    if not isinstance(facet.get("message"), str | None):
        reader.ignore((*path, "message"), "a string")
    return True


FACETS = [PerRunFacet("errorMessage", read)]

"""How a facet's module says what it reads and what it yields."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.reading import Json, RunReader
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.problems import Path

# The event's key under which a facet stands.
Place = Literal["run", "job", "dataset", "inputs", "outputs"]
DATASETS: tuple[Place, ...] = ("dataset", "inputs", "outputs")
EVERYWHERE: tuple[Place, ...] = ("job", *DATASETS)

# Adds to the structure, and says whether the facet was usable. One that is not counts as omitted.
FacetReader = Callable[[StructureBuilder, EventAsset, Json, Path], bool]


class Facet(NamedTuple):
    """One that repeats from run to run, so that it is read once for each structure."""

    name: str
    places: tuple[Place, ...]
    read: FacetReader
    yields: str | None = None  # the field of EventAsset that it fills; "values" takes any JSON
    shows: Callable[[EventAsset], Json] | None = None  # fields of `GET /assets/{id}`, from its latest value
    revision: int = 1  # raise it when the same facet is read in another way, so that a rebuild is due


class PerRunFacet(NamedTuple):
    """A run facet that differs in every run, and so is read for each event."""

    name: str
    read: Callable[[RunReader, Any, Path], bool]
    revision: int = 1

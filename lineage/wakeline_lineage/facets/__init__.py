"""The registry of facets. Every module here is found by itself, and lists what it reads in `FACETS`."""

from importlib import import_module
from pkgutil import iter_modules

from wakeline_lineage.building.facet import EVERYWHERE, Facet, FacetReader, PerRunFacet

_ALL = [facet for each in iter_modules(__path__) for facet in import_module(f"{__name__}.{each.name}").FACETS]

FACETS = [facet for facet in _ALL if isinstance(facet, Facet)]
PER_RUN_FACETS = [facet for facet in _ALL if isinstance(facet, PerRunFacet)]
READERS: dict[str, dict[str, FacetReader]] = {
    place: {f.name: f.read for f in FACETS if place in f.places} for place in ("run", *EVERYWHERE)
}
assert sum(map(len, READERS.values())) == sum(len(f.places) for f in FACETS), "two modules read one facet"

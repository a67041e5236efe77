"""Which asset someone means by a name."""

from wakeline_lineage.answers.terms import nearest_assets
from wakeline_lineage.names.spellings import is_path
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import NameFilter
from wakeline_schemas.names import clean_name
from wakeline_schemas.queries import AssetQuery
from wakeline_service.queries.lookup import through_rules
from wakeline_service.queries.same_names import names_of
from wakeline_store.graph.asset_search import AssetSearch
from wakeline_store.graph.generation import Generation

_MOST_CANDIDATES = 200
_MOST_NEAREST = 5


async def assets_named(generation: Generation, name: str, within: NameFilter) -> list[AssetState]:
    """One for each job, and for each dataset under all its names."""
    asked = AssetQuery(name=name, namespace=within.namespace, type=within.type)
    meant = await through_rules(generation.naming, generation, asked)
    found = await AssetSearch(generation).named(
        clean_name(meant.name or name), meant.type, meant.namespace, _MOST_CANDIDATES
    )
    if len(found) < 2:
        return found
    names = await names_of(generation, found)
    found.sort(key=lambda asset: (not is_path(asset.namespace), asset.last, asset.key))
    distinct = {min(names[asset.key]): asset for asset in found}
    return sorted(distinct.values(), key=lambda asset: (asset.type, asset.name, asset.namespace))


async def assets_near(generation: Generation, name: str) -> list[AssetState]:
    """In any namespace and of either type, since the mistake may be there."""
    return nearest_assets(await AssetSearch(generation).alike(name), name, _MOST_NEAREST)

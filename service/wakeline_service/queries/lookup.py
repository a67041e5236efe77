"""Finds an asset by the name that a producer gave it."""

from typing import TypeVar

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_schemas.ids import asset_key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.names import clean_name, clean_namespace
from wakeline_schemas.queries import AssetQuery
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.naming import Naming

Asked = TypeVar("Asked", bound=AssetQuery)


async def through_rules(naming: Naming, generation: Generation, query: Asked) -> Asked:
    """An asset with the very name comes first: until a rebuild, the graph has names that rules now change."""
    if query.namespace is None or query.name is None:
        return query
    sent = clean_namespace(query.namespace), clean_name(query.name)
    types: list[AssetType] = [query.type] if query.type else ["dataset", "job"]
    if await generation.assets.summaries(asset_key(each, *sent) for each in types):
        return query
    _, rules = await naming.read()
    rename = NameRewriter(rules)
    for asset_type in types:
        renamed = rename(asset_type, *sent)
        if (
            renamed
            and renamed != sent
            and await generation.assets.summaries([asset_key(asset_type, *renamed)])
        ):
            return query.model_copy(update={"type": asset_type, "namespace": renamed[0], "name": renamed[1]})
    return query

"""A mistyped filter must not read as "no problems"."""

from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.problems import ProblemQuery
from wakeline_schemas.masking import clean_namespace
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import stored


async def unknown_filters(generation: Generation, query: ProblemQuery) -> list[Caveat]:
    caveats, owner, namespace = [], query.owner, query.namespace
    if owner is not None and not await generation.assets.documents(
        {"owners.name": stored(owner)}, projection=["_id"], limit=1
    ):
        message = f"Nothing has the owner {owner}. Give the whole name, as a search for it shows it."
        caveats.append(Caveat(kind="unknownOwner", message=message))
    if namespace is not None and not await generation.namespaces.count_assets(
        None, clean_namespace(namespace)
    ):
        message = f"Nothing is in the namespace {clean_namespace(namespace)}."
        caveats.append(Caveat(kind="unknownNamespace", message=message))
    return caveats

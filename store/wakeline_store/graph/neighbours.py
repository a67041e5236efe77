"""The current data flow into and out of many assets at once."""

from collections.abc import AsyncIterator

from wakeline_schemas.ids import Key
from wakeline_store.graph.relations import Relations

_ASSETS_PER_QUERY = 500


async def flows_at(relations: Relations, assets: list[Key]) -> AsyncIterator[tuple[str, Key, Key]]:
    """Each relation's type, source and target. One between two of the assets comes twice."""
    flowing = {
        "permanent": {"$in": [None, True]},
        "current": True,
        "type": {"$in": ["reads", "writes", "feeds"]},
    }
    for start in range(0, len(assets), _ASSETS_PER_QUERY):
        for end in ("from", "to"):
            match = {end: {"$in": assets[start : start + _ASSETS_PER_QUERY]}, **flowing}
            for row in await relations.documents(match, projection=["type", "from", "to"]):
                yield row["type"], row["from"], row["to"]

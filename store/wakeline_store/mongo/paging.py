"""Ways to query that several collections share."""

import asyncio
from typing import Any, NamedTuple

from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document

# Far past any collection, and small enough that MongoDB can add a limit to it.
MAX_SKIP = 2**53


async def find_page(
    collection: Collection,
    match: Document,
    sort: list[tuple[str, int]],
    offset: int,
    limit: int,
    **options: Any,
) -> tuple[int, list[Document]]:
    page = collection.find(
        match, sort=sort, skip=min(offset, MAX_SKIP), limit=limit, max_time_ms=QUERY_TIMEOUT_MS, **options
    )
    return await asyncio.gather(
        collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS), page.to_list(None)
    )


class Part(NamedTuple):
    collection: Collection
    match: Document
    fields: list[str]


async def find_in_two(first: Part, second: Part, limit: int) -> tuple[list[Document], list[Document]]:
    """Two small queries in one round trip, which costs more than either of them."""

    def stages(part: Part, **marks: Document) -> list[Document]:
        return [
            {"$match": part.match},
            {"$limit": limit},
            {"$project": dict.fromkeys(part.fields, True) | marks},
        ]

    union = {"coll": second.collection.name, "pipeline": stages(second, isSecond={"$literal": True})}
    cursor = first.collection.aggregate(
        [*stages(first), {"$unionWith": union}], batchSize=2 * limit + 1, maxTimeMS=QUERY_TIMEOUT_MS
    )
    rows = await cursor.to_list(None)
    return [row for row in rows if "isSecond" not in row], [row for row in rows if "isSecond" in row]

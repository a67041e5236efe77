"""Ways to query that several collections share."""

import asyncio
from typing import Any, NamedTuple

from pymongo import IndexModel

from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document

# Far past any collection, and small enough that MongoDB can add a limit to it.
MAX_SKIP = 2**53
# A hint. Left to choose, the planner races the status index against it, and sometimes scans every event.
BY_ID = "_id_"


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


def sparse_index(field: str, *further: str, **options: Any) -> IndexModel:
    """Documents without the first field cost it nothing."""
    return IndexModel([field, *further], partialFilterExpression={field: {"$exists": True}}, **options)


def filter_index(field: str) -> IndexModel:
    """Serves one filter in the order of the list."""
    if field == "status":
        return IndexModel([field, "time", "_id"], name=field)
    return sparse_index(field, "time", "_id", name=field)

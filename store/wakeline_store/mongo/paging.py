"""Ways to query that several collections share."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from pymongo import IndexModel

from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document

# Far past any collection, and small enough that MongoDB can add a limit to it.
MAX_SKIP = 2**53
# A hint. Left to choose, the planner races the status index against it, and sometimes scans every event.
BY_ID = "_id_"
_VALUES_PER_QUERY = 200_000  # a command must stay under 16 MB


async def find_page(
    collection: Collection,
    match: Document,
    sort: list[tuple[str, int]],
    offset: int,
    limit: int,
    *,
    total: int | None = None,
    hint: Any = None,
    **options: Any,
) -> tuple[int, list[Document]]:
    """Counts the matches, unless their `total` is known."""
    hinted = {"hint": hint} if hint else {}
    options |= {
        "skip": min(offset, MAX_SKIP),
        "limit": limit,
        "batch_size": limit,
        "max_time_ms": QUERY_TIMEOUT_MS,
    }
    page = collection.find(match, sort=sort, **hinted, **options).to_list(None)
    if total is not None:
        return total, await page
    return await asyncio.gather(collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS, **hinted), page)


class Part(NamedTuple):
    collection: Collection
    match: Document
    fields: list[str]
    order: Document | None = None  # which come first, when there are more than the limit


def together(parts: list[Part], limit: int) -> list[Document]:
    """A pipeline for the first part's collection. Each row has its part's number as `part`."""

    def stages(number: int) -> list[Document]:
        _, match, fields, order = parts[number]
        marked = dict.fromkeys(fields, True) | {"part": {"$literal": number}}
        return [
            {"$match": match},
            *([{"$sort": order}] if order else []),
            {"$limit": limit},
            {"$project": marked},
        ]

    unions = [
        {"$unionWith": {"coll": parts[at].collection.name, "pipeline": stages(at)}}
        for at in range(1, len(parts))
    ]
    return [*stages(0), *unions]


async def find_together(parts: list[Part], limit: int) -> list[list[Document]]:
    """Several small queries in one round trip, which costs more than any of them."""
    cursor = parts[0].collection.aggregate(
        together(parts, limit), batchSize=len(parts) * limit + 1, maxTimeMS=QUERY_TIMEOUT_MS
    )
    found: list[list[Document]] = [[] for _ in parts]
    for row in await cursor.to_list(None):
        found[row["part"]].append(row)
    return found


async def look_up_each(
    collection: Collection, field: str, asked: Sequence[tuple[list[bytes], bytes]], stages: list[Document]
) -> list[list[Document]]:
    """Many small queries of one form, as one.

    Each takes the rows that have one of its values in `field` through `stages`, with its bound as `$$bound`.
    """
    batches: list[list[Document]] = []
    room = 0
    for at, (values, bound) in enumerate(asked):
        if values:
            if room <= 0:
                batches.append([])
                room = _VALUES_PER_QUERY
            batches[-1].append({"at": at, "values": values, "bound": bound})
            room -= len(values) + 2
    lookup = {
        "from": collection.name,
        "localField": "asked.values",
        "foreignField": field,
        "let": {"bound": "$asked.bound"},
        "pipeline": stages,
        "as": "found",
    }
    found: list[list[Document]] = [[] for _ in asked]
    for batch in batches:
        pipeline: list[Document] = [
            {"$limit": 1},
            {"$project": {"asked": {"$literal": batch}}},
            {"$unwind": "$asked"},
            {"$lookup": lookup},
            {"$unwind": "$found"},
            {"$project": {"at": "$asked.at", "found": True}},
        ]
        for row in await aggregated(collection, pipeline):
            found[row["at"]].append(row["found"])
    return found


async def aggregated(collection: Collection, stages: list[Document], **options: Any) -> list[Document]:
    cursor = collection.aggregate(stages, batchSize=20_000, maxTimeMS=QUERY_TIMEOUT_MS, **options)
    return await cursor.to_list(None)


def sparse_index(field: str, *further: str, **options: Any) -> IndexModel:
    """Documents without the first field cost it nothing."""
    return IndexModel([field, *further], partialFilterExpression={field: {"$exists": True}}, **options)


def filter_index(field: str) -> IndexModel:
    """Serves one filter in the order of the list."""
    if field == "status":
        return IndexModel([field, "time", "_id"], name=field)
    return sparse_index(field, "time", "_id", name=field)

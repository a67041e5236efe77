"""One page of a query, with its exact total."""

import asyncio
from typing import Any

from wakeline_store.connection import QUERY_TIMEOUT_MS, Collection, Document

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

"""The distinct owners and tags of all assets."""

from typing import Literal

from wakeline_store.graph.assets import Assets
from wakeline_store.mongo.codec import stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS


async def distinct_labels(
    assets: Assets, field: Literal["owners.name", "tagTerms"], start: str, limit: int
) -> list[str]:
    """One seek in the index for each. MongoDB's `distinct` would read every asset that has any."""
    found: list[str] = []
    while len(found) < limit:
        lowest = found[-1] + "\0" if found else stored(start)
        row = await assets.collection.find_one(
            {field: {"$exists": True}},
            hint=[(field, 1)],
            min={field: lowest},
            return_key=True,
            max_time_ms=QUERY_TIMEOUT_MS,
        )
        # Text that is not valid Unicode is stored as bytes, which sort last.
        if not (row and isinstance(value := row[field], str) and value.startswith(start)):
            break
        found.append(value)
    return found

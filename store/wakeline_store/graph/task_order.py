"""Which tasks come just before some others."""

from collections.abc import Iterable

from wakeline_schemas.ids import Key
from wakeline_schemas.times import start_of
from wakeline_store.graph.relations import Relations


async def tasks_before(
    relations: Relations, jobs: Iterable[Key], before: int | None
) -> list[tuple[Key, Key]]:
    """The source and target of each `precedes` into these jobs."""
    match = {"to": {"$in": list(jobs)}, "permanent": True, "current": True, "type": "precedes"}
    early = {} if before is None else {"first": {"$lt": start_of(before)}}
    rows = await relations.documents(match | early, projection=["from", "to"])
    return [(row["from"], row["to"]) for row in rows]

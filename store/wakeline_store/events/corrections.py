"""Which events a processed correction resolves. A row lists its corrections in `correctedTo`."""

from pymongo import UpdateOne

from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Collection, Document
from wakeline_store.mongo.paging import BY_ID


async def resolve_chains(events: Collection, processed: list[Key]) -> None:
    """Resolve all that these events were corrected from, and the other corrections of those that failed."""
    fixes = {key: key for key in processed}
    ancestors: list[Document] = []
    frontier = processed
    while frontier:
        rows = await _find(events, {"correctedTo": {"$in": frontier}}, "correctedTo_1")
        reached, frontier = set(frontier), []
        for row in rows:
            if row["_id"] not in fixes:  # a correction can be corrected back, so chains have loops
                fixes[row["_id"]] = fixes[next(key for key in row["correctedTo"] if key in reached)]
                frontier.append(row["_id"])
                ancestors.append(row)
    relatives, parents = list(ancestors), ancestors
    while children := [key for row in parents for key in row.get("correctedTo", ()) if key not in fixes]:
        rows = await _find(events, {"_id": {"$in": children}, "status": "failed"}, BY_ID)
        parents = [row for row in rows if row.get("replayOf") in fixes]
        fixes |= {row["_id"]: fixes[row["replayOf"]] for row in parents}
        relatives += parents
    updates = [
        UpdateOne(
            {"_id": row["_id"], "status": {"$ne": "erased"}},
            [{"$set": resolved_by(fixes[row["_id"]])}],
            hint=BY_ID,
        )
        for row in relatives
        if "resolvedBy" not in row
    ]
    if updates:
        await events.bulk_write(updates, ordered=False)


def resolved_by(fix: Key) -> Document:
    """Fields for an update pipeline."""
    return {"resolvedBy": fix, "resolved": {"$cond": [{"$eq": ["$status", "failed"]}, True, "$$REMOVE"]}}


async def _find(events: Collection, match: Document, index: str) -> list[Document]:
    return await events.find(match, ["correctedTo", "replayOf", "resolvedBy"], hint=index).to_list(None)

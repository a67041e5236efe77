"""A failure and its failed corrections count once: one stays unresolved, and supersedes the others.

A superseded row is `resolved`, with neither `resolvedBy` nor `dismissed`.
"""

from collections import defaultdict

from wakeline_schemas.ids import Key
from wakeline_schemas.problems import Failure
from wakeline_store.events.rows import failure_of_row
from wakeline_store.mongo.connection import Collection, Document
from wakeline_store.mongo.paging import BY_ID

SUPERSEDED = {"resolved": True, "resolvedBy": {"$exists": False}, "dismissed": {"$exists": False}}

_FIELDS = ["status", "resolved", "resolvedBy", "replayOf", "correctedTo", "createdAt", "errorCode", "error"]
_AT_ONCE = 1_000


def gets_further(original: Failure | None, corrected: Failure) -> bool:
    """Whether a correction that still fails made the message an event, or mended a fault and added none."""
    if original is None or corrected.code != "INVALID_EVENT":
        return False
    paths = [{fault.path for fault in each.faults} for each in (corrected, original)]
    return original.code != "INVALID_EVENT" or paths[0] < paths[1]


async def supersede_among(events: Collection, keys: list[Key]) -> None:
    """Leave one unresolved failure among each of these events and its relatives. It is safe to repeat."""
    rows = await _with_relatives(events, keys)
    families: defaultdict[Key, list[Document]] = defaultdict(list)
    for row in rows.values():
        families[_origin(row, rows)].append(row)
    surplus = [row["_id"] for family in families.values() for row in _surplus(family, rows)]
    if surplus:
        unresolved = {"_id": {"$in": surplus}, "resolved": False}
        await events.update_many(unresolved, {"$set": {"resolved": True}}, hint=BY_ID)


async def supersede_everywhere(events: Collection) -> None:
    """Earlier versions left every failed correction unresolved beside its original."""
    cursor = events.find({"resolved": False, "replayOf": {"$exists": True}}, ["_id"], hint="resolved")
    while rows := await cursor.to_list(_AT_ONCE):
        await supersede_among(events, [row["_id"] for row in rows])


async def _with_relatives(events: Collection, keys: list[Key]) -> dict[Key, Document]:
    rows: dict[Key, Document] = {}
    asked: set[Key] = set()
    wanted = set(keys)
    linked = [{field: {"$exists": True}} for field in ("replayOf", "correctedTo")]
    while wanted:
        # Most events have no relative. Later rounds follow a link, whose other side may not be noted yet.
        match = {"_id": {"$in": list(wanted)}} | ({} if asked else {"$or": linked})
        found = await events.find(match, _FIELDS, hint=BY_ID).to_list(None)
        asked |= wanted
        rows |= {row["_id"]: row for row in found}
        links = {key for row in found for key in (row.get("replayOf"), *row.get("correctedTo", ())) if key}
        wanted = links - asked
    return rows


def _line_of(row: Document, rows: dict[Key, Document]) -> list[Document]:
    """The row, what it was corrected from, and so on. A pruned event can come back, so there are loops."""
    line = {row["_id"]: row}
    while row.get("replayOf") in rows and row["replayOf"] not in line:
        row = rows[row["replayOf"]]
        line[row["_id"]] = row
    return list(line.values())


def _origin(row: Document, rows: dict[Key, Document]) -> Key:
    line = _line_of(row, rows)
    first: Key = line[-1].get("replayOf") or line[-1]["_id"]
    return first


def _surplus(family: list[Document], rows: dict[Key, Document]) -> list[Document]:
    unresolved = [row for row in family if row.get("resolved") is False]
    if any(row["status"] == "processed" or "resolvedBy" in row for row in family):
        return [row for row in unresolved if "replayOf" in row]
    return sorted(unresolved, key=lambda row: _rank(row, rows))[:-1]


def _rank(row: Document, rows: dict[Key, Document]) -> tuple[int, int, Key]:
    """Highest for the end of the longest line in which each correction got further."""
    line = [failure_of_row(each) for each in _line_of(row, rows) if each["status"] == "failed"]
    if all(map(gets_further, line[1:], line)):
        return len(line), row["createdAt"], row["_id"]
    return 0, -row["createdAt"], row["_id"]

"""The runs of a job, or those that wrote a dataset, before some moment."""

from collections.abc import Iterable
from typing import NamedTuple

from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, start_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.paging import look_up_each

_COMPLETE = b"\1"  # how the rank of a completed run begins


class Writing(NamedTuple):
    """A run lineage that writes something."""

    lineage: Key  # as its runs name it
    job: Key
    written: list[Key]
    first: EventOrder
    completed: EventOrder | None  # its latest run to do so; None if none did, or if only the run knows


async def writings_of(
    generation: Generation, datasets: Iterable[Key], before: int | None, limit: int
) -> list[Writing]:
    """Those that began last come first."""
    rows = await generation.lineages.documents(
        {"written": {"$in": list(datasets)}} | _begun(before),
        projection=["subject", "written", "first", "rank", "longRun"],
        sort=[("first", -1)],
        limit=limit,
    )
    return [
        Writing(
            row.get("longRun") or row["_id"], row["subject"], row["written"], row["first"], _completed(row)
        )
        for row in rows
    ]


async def latest_runs(
    generation: Generation, job: Key, lineages: list[Key] | None, before: int | None, limit: int
) -> list[Run]:
    """Of a job, or only of these lineages of it."""
    field, values = ("subject", [job]) if lineages is None else ("lineage", lineages)
    index = [(field, 1), ("last", 1), *([("first", 1)] if lineages is None else [])]
    rows = await generation.runs.documents(
        {field: {"$in": values}} | _begun(before), sort=[("last", -1)], limit=limit, hint=index
    )
    return [*map(generation.runs.from_document, rows)]


async def last_completed(
    generation: Generation, wanted: list[tuple[list[Key], int | None]], *, or_latest: bool = False
) -> list[Key | None]:
    """For each set of lineages and time, their last run to complete before it.

    With `or_latest`, where none did, their latest run that has not completed.
    """
    lowest = (b"\0" if or_latest else _COMPLETE) + bytes(24)
    stages: list[Document] = [
        {"$match": {"rank": {"$gte": lowest}, "$expr": {"$lt": ["$rank", "$$bound"]}}},
        {"$match": {"runId": {"$exists": True}}},
        {"$sort": {"rank": -1}},
        {"$limit": 1},
        {"$project": {"_id": True}},
    ]
    asked = [
        (lineages, _COMPLETE + (b"\xff" * 24 if before is None else start_of(before)))
        for lineages, before in wanted
    ]
    found = await look_up_each(generation.runs.collection, "lineage", asked, stages)
    return [rows[0]["_id"] if rows else None for rows in found]


def _begun(before: int | None) -> Document:
    return {} if before is None else {"first": {"$lt": start_of(before)}}


def _completed(row: Document) -> EventOrder | None:
    rank: bytes = row.get("rank", b"")
    return rank[1:] if "longRun" not in row and rank.startswith(_COMPLETE) else None

"""What the event rows say about structures and runs, within any stretch of time."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from wakeline_lineage.rules.occurrence import Occurrence, SeenRange
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, order_of
from wakeline_store.events.rows import OCCURRENCE_FIELDS, occurrence_of_row, structure_field
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.encoding import stored_text

_KEYS_PER_QUERY = 20_000


@dataclass(frozen=True, slots=True)
class Window:
    start: int | None = None  # inclusive
    end: int | None = None  # exclusive

    def holds(self, time: int) -> bool:
        return (self.start is None or time >= self.start) and (self.end is None or time < self.end)

    def match(self) -> Document:
        bounds = {operator: t for operator, t in (("$gte", self.start), ("$lt", self.end)) if t is not None}
        return {"time": bounds} if bounds else {}


ALWAYS = Window()


async def seen_ranges_of(
    generation: Generation, structures: Iterable[Key], window: Window = ALWAYS
) -> dict[Key, SeenRange]:
    """The first and last event of each structure that has one. Who acted in them is left out."""
    keys = list(structures)
    firsts, lasts = await asyncio.gather(*(edge_events(generation, keys, window, side) for side in (1, -1)))
    return {key: SeenRange(first, lasts[key]) for key, first in firsts.items() if key in lasts}


async def edge_events(
    generation: Generation, structures: list[Key], window: Window, side: int
) -> dict[Key, EventOrder]:
    """Each structure's earliest (1) or latest (-1) event, by one index seek a structure."""
    field = structure_field(generation.number)
    orders: dict[Key, EventOrder] = {}
    for start in range(0, len(structures), _KEYS_PER_QUERY):
        pipeline: list[Document] = [
            {"$match": {field: {"$in": structures[start : start + _KEYS_PER_QUERY]}, **window.match()}},
            {"$sort": {field: side, "time": side, "_id": side}},
            {"$group": {"_id": f"${field}", "time": {"$first": "$time"}, "event": {"$first": "$_id"}}},
        ]
        cursor = generation.events.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS, batchSize=_KEYS_PER_QUERY)
        orders |= {row["_id"]: order_of(row["time"], row["event"]) for row in await cursor.to_list(None)}
    return orders


async def occurrences_of_runs(
    generation: Generation, run_ids: Iterable[str], window: Window = ALWAYS
) -> list[Occurrence]:
    """Of every job that uses one of these run ids."""
    wanted = [stored_text(run_id) for run_id in set(run_ids)]
    return (
        await occurrences(generation, {"runId": {"$in": wanted}, **window.match()}, "runId") if wanted else []
    )


async def occurrences(generation: Generation, match: Document, index: str) -> list[Occurrence]:
    field = structure_field(generation.number)
    cursor = generation.events.find(
        {field: {"$exists": True}} | match,
        [field, *OCCURRENCE_FIELDS],
        hint=index,
        batch_size=_KEYS_PER_QUERY,
        max_time_ms=QUERY_TIMEOUT_MS,
    )
    return [occurrence_of_row(row, generation.number) for row in await cursor.to_list(None)]

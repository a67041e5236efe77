"""What the event rows say about structures and runs, within any stretch of time."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from functools import cache
from typing import Any

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.rules.occurrence import Occurrence, SeenRange
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, order_of
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document
from wakeline_store.mongo.paging import BY_ID
from wakeline_store.mongo.window import ALWAYS, Window

_OCCURRENCE_FIELDS = ["time", "eventType", "runId", "parentRunId", "rootRunId"]


@cache
def structure_field(generation: int) -> str:
    return f"shape{generation}"


def structure_link(parsed: ParsedEvent, generations: list[int]) -> Document:
    """What an event's row holds for these generations."""
    assert parsed.derived is not None
    fields: Document = {
        structure_field(generation): parsed.derived.structure.key for generation in generations
    }
    if parsed.parent is not None:
        if parsed.parent.run_id is not None:
            fields["parentRunId"] = stored(parsed.parent.run_id)
        if parsed.parent.root_run_id is not None:
            fields["rootRunId"] = stored(parsed.parent.root_run_id)
    return fields


class History:
    def __init__(self, events: Collection, generation: int) -> None:
        self._events = events
        self._field = structure_field(generation)

    async def seen_ranges(self, structures: Iterable[Key], window: Window = ALWAYS) -> dict[Key, SeenRange]:
        """The first and last event of each structure that has one, without the runs that they belong to."""
        keys = list(structures)
        firsts, lasts = await asyncio.gather(self.earliest(keys, window), self.latest(keys, window))
        return {key: SeenRange(first, lasts[key]) for key, first in firsts.items() if key in lasts}

    async def earliest(self, structures: Iterable[Key], window: Window = ALWAYS) -> dict[Key, EventOrder]:
        return await self._one_of_each(list(structures), window, 1)

    async def latest(self, structures: Iterable[Key], window: Window = ALWAYS) -> dict[Key, EventOrder]:
        return await self._one_of_each(list(structures), window, -1)

    async def of_events(self, keys: list[Key]) -> list[Occurrence]:
        return await self._find({"_id": {"$in": keys}}, BY_ID)

    async def of_runs(self, run_ids: Iterable[str], window: Window = ALWAYS) -> list[Occurrence]:
        """Of every job that uses one of these run ids."""
        wanted = stored(set(run_ids))
        return await self._find({"runId": {"$in": wanted}, **window.match()}, "runId") if wanted else []

    async def of_structures(self, wanted: list[tuple[list[Key], Window]]) -> list[Occurrence]:
        clauses = [{self._field: {"$in": keys}, **window.match()} for keys, window in wanted]
        parts = (clauses[start : start + 500] for start in range(0, len(clauses), 500))
        return [each for part in parts for each in await self._find({"$or": part}, self._field)]

    async def successes(self, structures: list[Key]) -> AsyncGenerator[Occurrence]:
        """All but FAIL and ABORT events, newest first."""
        match = {self._field: {"$in": structures}, "eventType": {"$nin": ["FAIL", "ABORT"]}}
        async with self._cursor(
            match, self._field, sort=[("time", -1), ("_id", -1)], batch_size=20
        ) as cursor:
            async for row in cursor:
                yield self._occurrence(row)

    async def backwards(self, run_id: str, before: int) -> AsyncGenerator[Occurrence]:
        match = {"runId": stored(run_id), "time": {"$lt": before}}
        async with self._cursor(match, "runId", sort=[("time", -1), ("_id", -1)], batch_size=10) as cursor:
            async for row in cursor:
                yield self._occurrence(row)

    async def page(self, after: Key, limit: int) -> list[Occurrence]:
        """Of all events, by id."""
        cursor = self._cursor(
            {"_id": {"$gt": after}}, BY_ID, sort=[("_id", 1)], limit=limit, batch_size=limit
        )
        return [self._occurrence(row) for row in await cursor.to_list(None)]

    async def _find(self, match: Document, index: str) -> list[Occurrence]:
        cursor = self._cursor(match, index, batch_size=DOCUMENTS_PER_BATCH, max_time_ms=QUERY_TIMEOUT_MS)
        return [self._occurrence(row) for row in await cursor.to_list(None)]

    def _occurrence(self, row: Document) -> Occurrence:
        head = [row[self._field], order_of(row["time"], row["_id"])]
        return loaded([*head, *map(row.get, _OCCURRENCE_FIELDS[1:])], Occurrence)

    def _cursor(self, match: Document, index: str, **options: Any) -> Any:
        fields = [self._field, *_OCCURRENCE_FIELDS]
        return self._events.find({self._field: {"$exists": True}} | match, fields, hint=index, **options)

    async def _one_of_each(self, structures: list[Key], window: Window, side: int) -> dict[Key, EventOrder]:
        """By one index seek a structure."""
        field, orders = self._field, dict[Key, EventOrder]()
        for start in range(0, len(structures), DOCUMENTS_PER_BATCH):
            pipeline: list[Document] = [
                {
                    "$match": {
                        field: {"$in": structures[start : start + DOCUMENTS_PER_BATCH]},
                        **window.match(),
                    }
                },
                {"$sort": {field: side, "time": side, "_id": side}},
                {"$group": {"_id": f"${field}", "time": {"$first": "$time"}, "event": {"$first": "$_id"}}},
            ]
            cursor = self._events.aggregate(
                pipeline, maxTimeMS=QUERY_TIMEOUT_MS, batchSize=DOCUMENTS_PER_BATCH
            )
            orders |= {row["_id"]: order_of(row["time"], row["event"]) for row in await cursor.to_list(None)}
        return orders

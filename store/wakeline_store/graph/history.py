"""What the event rows say about structures and runs, within any stretch of time.

A misdated event counts by its time of receipt, which its row holds for each generation that orders it so.
Only such rows have that field and entries in its indexes, so a query by time asks for the two kinds apart.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from functools import cache
from typing import Any

from pymongo import IndexModel

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.rules.occurrence import Occurrence, SeenRange, is_misdated
from wakeline_schemas.ids import Key
from wakeline_schemas.times import DAY, EARLIEST, EventOrder, order_of, time_of
from wakeline_store.clock import now
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document
from wakeline_store.mongo.paging import BY_ID
from wakeline_store.mongo.window import ALWAYS, Window

_OCCURRENCE_FIELDS = ["time", "eventType", "runId", "parentRunId", "rootRunId"]


@cache
def structure_field(generation: int) -> str:
    return f"shape{generation}"


@cache
def receipt_field(generation: int) -> str:
    return f"receipt{generation}"


def counted_time(event_time: int, row: Document, generation: int) -> int:
    """The time that orders an event in a generation. `row` is empty for an event that is not stored."""
    if structure_field(generation) in row:  # an older release may have ordered it, by its own time
        return int(row.get(receipt_field(generation), event_time))
    received: int = row.get("createdAt", event_time)
    return received if is_misdated(event_time, received) else event_time


def structure_link(parsed: ParsedEvent, generations: list[int], received: int | None) -> Document:
    """What an event's row holds for these generations. `received` may be None unless it is misdated."""
    assert parsed.derived is not None and parsed.header.event_time is not None
    fields: Document = {
        structure_field(generation): parsed.derived.structure.key for generation in generations
    }
    if received is not None and is_misdated(parsed.header.event_time, received):
        fields |= dict.fromkeys(map(receipt_field, generations), received)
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
        self._receipt = receipt_field(generation)

    async def create_indexes(self) -> None:
        """Those of the misdated events."""
        only = {self._receipt: {"$exists": True}}
        await self._events.create_indexes(
            [
                IndexModel(
                    [field, self._receipt, "_id"],
                    name=self._misdated_index(field),
                    partialFilterExpression=only,
                )
                for field in (self._field, "runId")
            ]
        )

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
        return await self._within("runId", [(wanted, window)]) if wanted else []

    async def of_structures(self, wanted: list[tuple[list[Key], Window]]) -> list[Occurrence]:
        parts = (wanted[start : start + 500] for start in range(0, len(wanted), 500))
        return [each for part in parts for each in await self._within(self._field, part)]

    def successes(self, structures: list[Key]) -> AsyncGenerator[Occurrence]:
        """All but FAIL and ABORT events, newest first."""
        match = {self._field: {"$in": structures}, "eventType": {"$nin": ["FAIL", "ABORT"]}}
        return self._newest_first(match, self._field, ALWAYS, 20)

    def backwards(self, run_id: str, before: int) -> AsyncGenerator[Occurrence]:
        return self._newest_first({"runId": stored(run_id)}, "runId", Window(end=before), 10)

    async def misdated_across(self, time: int) -> list[Key]:
        """The misdated events that were received before this time, and are not dated before it."""
        match = self._misdated(Window(end=time)) | {"time": {"$gte": time}}
        cursor = self._events.find(match, ["_id"], hint=self._misdated_index(self._field))
        return [row["_id"] async for row in cursor]

    async def page(self, after: Key, limit: int) -> list[Occurrence]:
        """Of all events, by id."""
        cursor = self._cursor(
            {"_id": {"$gt": after}}, BY_ID, sort=[("_id", 1)], limit=limit, batch_size=limit
        )
        return [self._occurrence(row) for row in await cursor.to_list(None)]

    def _ordinary(self, window: Window) -> Document:
        return {self._receipt: {"$exists": False}, **window.match()}

    def _misdated(self, window: Window) -> Document:
        # A range, unlike `$exists`, is answered by the index alone.
        return Window(EARLIEST if window.start is None else window.start, window.end).match(self._receipt)

    def _misdated_index(self, field: str) -> str:
        return f"{self._receipt}_{field}"

    async def _within(self, field: str, wanted: list[tuple[Any, Window]]) -> list[Occurrence]:
        """The events that have one of the values in this field, each list of values with its own window."""
        ordinary = [{field: {"$in": values}, **self._ordinary(window)} for values, window in wanted]
        misdated = [{field: {"$in": values}, **self._misdated(window)} for values, window in wanted]
        first, second = await asyncio.gather(
            self._find({"$or": ordinary}, field),
            self._find({"$or": misdated, **self._misdated(ALWAYS)}, self._misdated_index(field)),
        )
        return first + second

    async def _newest_first(
        self, match: Document, field: str, window: Window, batch_size: int
    ) -> AsyncGenerator[Occurrence]:
        async def descending(kind: Document, index: str, time: str) -> AsyncGenerator[Occurrence]:
            order = [(time, -1), ("_id", -1)]
            async with self._cursor(match | kind, index, sort=order, batch_size=batch_size) as cursor:
                async for row in cursor:
                    yield self._occurrence(row)

        async with (
            aclosing(descending(self._ordinary(window), field, "time")) as ordinary,
            aclosing(
                descending(self._misdated(window), self._misdated_index(field), self._receipt)
            ) as misdated,
        ):
            waiting = await anext(misdated, None)
            async for each in ordinary:
                while waiting is not None and waiting.order > each.order:
                    yield waiting
                    waiting = await anext(misdated, None)
                yield each
            while waiting is not None:
                yield waiting
                waiting = await anext(misdated, None)

    async def _find(self, match: Document, index: str) -> list[Occurrence]:
        cursor = self._cursor(match, index, batch_size=DOCUMENTS_PER_BATCH, max_time_ms=QUERY_TIMEOUT_MS)
        return [self._occurrence(row) for row in await cursor.to_list(None)]

    def _occurrence(self, row: Document) -> Occurrence:
        head = [
            row[self._field],
            order_of(row[self._receipt if self._receipt in row else "time"], row["_id"]),
        ]
        return loaded([*head, *map(row.get, _OCCURRENCE_FIELDS[1:])], Occurrence)

    def _cursor(self, match: Document, index: str, **options: Any) -> Any:
        fields = [self._field, self._receipt, *_OCCURRENCE_FIELDS]
        return self._events.find({self._field: {"$exists": True}} | match, fields, hint=index, **options)

    async def _one_of_each(self, structures: list[Key], window: Window, side: int) -> dict[Key, EventOrder]:
        orders, with_misdated = await asyncio.gather(
            self._ends(structures, "time", window.match(), side),
            self._ends(structures, self._receipt, self._misdated(ALWAYS), side),
        )
        # For these, the seek by `time` may have found a misdated event.
        misdated = with_misdated
        if window != ALWAYS:
            misdated = await self._ends(list(with_misdated), self._receipt, self._misdated(window), side)
        for key in with_misdated:
            found = orders.pop(key, None) and await self._ordinary_end(key, window, side, misdated.get(key))
            if ends := [order for order in (found, misdated.get(key)) if order]:
                orders[key] = min(ends) if side == 1 else max(ends)
        return orders

    async def _ordinary_end(
        self, structure: Key, window: Window, side: int, rival: EventOrder | None
    ) -> EventOrder | None:
        """It passes over misdated rows, so it looks only where an ordinary one could beat `rival`."""
        bounds = [self._ordinary(window)]
        if rival is not None:
            time = time_of(rival)
            # No ordinary event is over a day ahead. The second day allows for our own clocks.
            better = Window(end=time + 1) if side == 1 else Window(time, max(time, now()) + 2 * DAY)
            bounds.append(better.match())
        row = await self._events.find_one(
            {self._field: structure, "$and": bounds},
            ["time"],
            sort=[("time", side), ("_id", side)],
            hint=self._field,
            max_time_ms=QUERY_TIMEOUT_MS,
        )
        return None if row is None else order_of(row["time"], row["_id"])

    async def _ends(
        self, structures: list[Key], time: str, match: Document, side: int
    ) -> dict[Key, EventOrder]:
        """By one index seek a structure. `time` is the field that orders the rows."""
        field, orders = self._field, dict[Key, EventOrder]()
        # The index of all rows can serve the query for the misdated ones too, by reading every row.
        hint = {"hint": self._misdated_index(field)} if time == self._receipt else {}
        for start in range(0, len(structures), DOCUMENTS_PER_BATCH):
            pipeline: list[Document] = [
                {"$match": {field: {"$in": structures[start : start + DOCUMENTS_PER_BATCH]}, **match}},
                {"$sort": {field: side, time: side, "_id": side}},
                {"$group": {"_id": f"${field}", "time": {"$first": f"${time}"}, "event": {"$first": "$_id"}}},
            ]
            cursor = self._events.aggregate(
                pipeline, maxTimeMS=QUERY_TIMEOUT_MS, batchSize=DOCUMENTS_PER_BATCH, **hint
            )
            orders |= {row["_id"]: order_of(row["time"], row["event"]) for row in await cursor.to_list(None)}
        return orders

"""Reading events."""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

from msgspec.structs import replace

from wakeline_lineage.parse.parsed import PayloadForm
from wakeline_schemas.event_filters import FILTERS
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.limits import MIB
from wakeline_schemas.queries import EventFilter
from wakeline_schemas.times import EventOrder, event_of, order_of, time_of
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.rows import STATUSES, StoredEvent, stored_event
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import structure_field
from wakeline_store.mongo.codec import stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document
from wakeline_store.mongo.paging import MAX_SKIP
from wakeline_store.mongo.window import Window

_OLDEST_FIRST = [("time", 1), ("_id", 1)]
_STREAMED_ROWS = 2_000
_NEARLY_ALL = ("status", "processed")  # so any other filter has the better index
_LOADED_BYTES = 4 * MIB


@dataclass(frozen=True, slots=True)
class Selection:
    """A filter as MongoDB takes it, with the index that serves it."""

    match: Document
    index: str
    generation: int

    def narrowed(self, match: Document) -> "Selection":
        return Selection({"$and": [self.match, match]}, self.index, self.generation)

    def held_at(self, moment: int, *, is_held: bool) -> "Selection":
        """Those on which a worker's claim still lasts, or the others."""
        lasts = {"$gt": moment}
        return self.narrowed({"claimableAt": lasts if is_held else {"$not": lasts}})

    def beyond(self, position: EventOrder | None, *, ascending: bool = True) -> "Selection":
        if position is None:
            return self
        beyond, time = "$gt" if ascending else "$lt", time_of(position)
        tie_break = [{"time": {beyond: time}}, {"_id": {beyond: event_of(position)}}]
        return self.narrowed({"time": {f"{beyond}e": time}, "$or": tie_break})


class EventReader:
    def __init__(self, database: Database, payloads: Payloads) -> None:
        self._events = database["events"]
        self._payloads = payloads

    async def select(self, wanted: EventFilter, generation: Generation) -> Selection:
        given, match = wanted.given(), {}
        for each in sorted(FILTERS, key=lambda each: each.rank):
            if each.name == "asset" and "asset" in given:
                asset = parse_public_id("asset", given["asset"])
                match[structure_field(generation.number)] = {
                    "$in": await generation.structures.naming([asset]) if asset else []
                }
            elif (value := given.get(each.name)) is not None and (each.name, value) != _NEARLY_ALL:
                match[each.name] = stored(each.stored_as(value)) if isinstance(value, str) else value
        if "status" in given or not match:
            match["status"] = given.get("status") or {"$in": STATUSES}
        # Left to choose, the planner would race every index for each new combination.
        index = next(iter(match))
        return Selection(match | Window(wanted.start, wanted.end).match(), index, generation.number)

    async def count(self, selection: Selection) -> int:
        return await self._events.count_documents(
            selection.match, hint=selection.index, maxTimeMS=QUERY_TIMEOUT_MS
        )

    async def page(
        self,
        selection: Selection,
        *,
        ascending: bool,
        limit: int,
        offset: int = 0,
        after: EventOrder | None = None,
    ) -> list[StoredEvent]:
        direction = 1 if ascending else -1
        cursor = self._events.find(
            selection.beyond(after, ascending=ascending).match,
            {"payload": False},
            sort=[("time", direction), ("_id", direction)],
            skip=min(offset, MAX_SKIP),
            limit=limit,
            batch_size=limit,
            hint=selection.index,
            max_time_ms=QUERY_TIMEOUT_MS,
        )
        return [stored_event(row, selection.generation) for row in await cursor.to_list(None)]

    async def stream(self, selection: Selection) -> AsyncGenerator[tuple[bytes, PayloadForm]]:
        """The bytes of every match, oldest first."""
        fields = ["payload", "chunks", "form"]
        cursor = self._events.find(
            selection.match, fields, sort=_OLDEST_FIRST, hint=selection.index, batch_size=_STREAMED_ROWS
        )
        try:
            async for row in cursor:
                if (raw := await self._payloads.read(row)) is not None:
                    yield raw, row.get("form", "json")
        finally:
            await cursor.close()

    async def get(self, key: Key, generation: int) -> StoredEvent | None:
        return next(iter(await self.with_payloads([key], generation)), None)

    async def get_by_short_key(self, short_key: bytes) -> StoredEvent | None:
        row = await self._events.find_one({"short": short_key}, ["_id"])
        return await self.get(row["_id"], 0) if row else None

    async def each_with_payload(self, events: list[StoredEvent]) -> AsyncGenerator[StoredEvent]:
        """Loads a few megabytes at a time. An event that was removed meanwhile is left out."""
        for batch in _batches_by_size(events):
            raws = {each.key: each.raw for each in await self.with_payloads([e.key for e in batch])}
            for event in batch:
                if event.key in raws:
                    yield replace(event, raw=raws.pop(event.key))

    async def with_payloads(self, keys: list[Key], generation: int = 0) -> list[StoredEvent]:
        """In the order of `keys`. The caller bounds their total `size`. With no generation, no structures."""
        events = {}
        for row in await self._events.find({"_id": {"$in": keys}}).to_list(None):
            if row["status"] in STATUSES and (raw := await self._payloads.read(row)) is not None:
                events[row["_id"]] = event = stored_event(row, generation)
                event.raw = raw
        return [events[key] for key in keys if key in events]

    async def keys_before(self, status: str, time: int) -> AsyncIterator[tuple[list[Key], list[Key]]]:
        """Oldest first, some at a time, and with those of them that are resolved."""
        rest = selection = Selection({"status": status, "time": {"$lt": time}}, "status", 0)
        options: Document = {"sort": _OLDEST_FIRST, "limit": _STREAMED_ROWS, "hint": "status"}
        while rows := await self._events.find(rest.match, ["time", "resolved"], **options).to_list(None):
            yield [row["_id"] for row in rows], [row["_id"] for row in rows if row.get("resolved")]
            rest = selection.beyond(order_of(rows[-1]["time"], rows[-1]["_id"]))

    async def count_finished_before(self, time: int) -> int:
        match = {"status": {"$in": ["processed", "failed"]}, "time": {"$lt": time}}
        return await self._events.count_documents(match, hint="status")

    async def statuses(self, keys: list[Key]) -> dict[Key, str]:
        rows = await self._events.find({"_id": {"$in": keys}}, ["status"]).to_list(None)
        return {row["_id"]: row["status"] for row in rows}


def _batches_by_size(events: list[StoredEvent]) -> list[list[StoredEvent]]:
    batches: list[list[StoredEvent]] = []
    room = 0
    for event in events:
        if not batches or event.size > room:
            batches.append([])
            room = _LOADED_BYTES
        batches[-1].append(event)
        room -= event.size
    return batches

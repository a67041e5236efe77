"""Reading events."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, AsyncIterator

from msgspec.structs import replace

from wakeline_lineage.parse.parsed import PayloadForm
from wakeline_schemas.event_filters import FILTERS
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.limits import MIB
from wakeline_schemas.queries import EventFilter
from wakeline_schemas.times import EventOrder, event_of, order_of, time_of
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.rows import STATUSES, StoredEvent, stored_event
from wakeline_store.events.totals import EventTotals
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import structure_field
from wakeline_store.mongo.codec import stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document
from wakeline_store.mongo.paging import MAX_SKIP
from wakeline_store.mongo.window import ALWAYS, Window

_OLDEST_FIRST = [("time", 1), ("_id", 1)]
_NEWEST_FIRST = [("time", -1), ("_id", -1)]
_ANY_STATUS: Document = {"status": {"$in": STATUSES}}
_STREAMED_ROWS = 2_000
_LOADED_BYTES = 4 * MIB
# Indexes are compared by reading this many entries of each, and then by growing multiples of it.
_FIRST_PROBE, _PROBE_GROWTH = 256, 4
_MOST_MERGED = 200  # MongoDB reads an `$in` of more values out of order, and sorts all that it finds


@dataclasses.dataclass(frozen=True, slots=True)
class Selection:
    """A filter as MongoDB takes it, with the index that serves it."""

    match: Document
    index: str
    generation: int
    # Each filter by its index's name, while it is open which of them is the narrowest.
    rivals: Document = dataclasses.field(default_factory=dict)
    window: Window = ALWAYS  # `match` holds it too

    def narrowed(self, match: Document) -> "Selection":
        return dataclasses.replace(self, match={"$and": [self.match, match]})

    def served_by(self, index: str) -> "Selection":
        return dataclasses.replace(self, index=index, rivals={})

    def entries_in(self, index: str) -> Document:
        """What a query would have to walk of a rival's index. Reading it loads no row."""
        return {index: self.rivals[index]} | self.window.match()

    def held_at(self, moment: int, *, is_held: bool) -> "Selection":
        """Those on which a worker's claim still lasts, or the others."""
        lasts = {"$gt": moment}
        return self.narrowed({"claimableAt": lasts if is_held else {"$not": lasts}})

    def beyond(self, position: EventOrder | None, *, ascending: bool = True) -> "Selection":
        if position is None:
            return self
        beyond, time = "$gt" if ascending else "$lt", time_of(position)
        tie_break = [{"time": {beyond: time}}, {"_id": {beyond: event_of(position)}}]
        return self.cut_at(time, keep_later=ascending).narrowed({"$or": tie_break})

    def cut_at(self, time: int, *, keep_later: bool) -> "Selection":
        """Events at that very time are kept."""
        start, end = self.window.start, self.window.end
        if keep_later:
            start = time if start is None else max(start, time)
        else:
            end = time + 1 if end is None else min(end, time + 1)
        window = Window(start, end)
        return dataclasses.replace(self.narrowed(window.match()), window=window)


class EventReader:
    def __init__(self, database: Database, payloads: Payloads) -> None:
        self._events = database["events"]
        self._payloads = payloads
        self._totals = EventTotals(database)

    async def select(self, wanted: EventFilter, generation: Generation) -> Selection:
        given = wanted.given()
        match: Document = {}
        for each in sorted(FILTERS, key=lambda each: each.rank):
            if each.name == "asset" and "asset" in given:
                asset = parse_public_id("asset", given["asset"])
                match[structure_field(generation.number)] = {
                    "$in": await generation.structures.naming([asset]) if asset else []
                }
            elif isinstance(value := given.get(each.name), str):
                forms = [stored(form) for form in each.stored_forms(value)]
                match[each.name] = forms[0] if len(forms) == 1 else {"$in": forms}
            elif value is not None:
                match[each.name] = value
        match = match or _ANY_STATUS
        window = Window(wanted.start, wanted.end)
        # Always a hint: the planner would reuse the index that won for other values of the same filters.
        rivals = match if len(match) > 1 else {}
        selection = Selection(match | window.match(), next(iter(match)), generation.number, rivals, window)
        return await self._narrowest_below(selection, _FIRST_PROBE)

    async def _narrowest_below(self, selection: Selection, most: int) -> Selection:
        """Settles on the index with the fewest entries, if any has fewer than `most`."""
        settled = selection
        for index in selection.rivals:
            if most and (entries := await self._count_entries(selection, index, most)) < most:
                settled, most = selection.served_by(index), entries
        return settled

    async def _narrowest(self, selection: Selection) -> Selection:
        """For reading every match. The comparison costs in proportion to the index that wins."""
        most = _FIRST_PROBE
        while selection.rivals:
            most *= _PROBE_GROWTH
            selection = await self._narrowest_below(selection, most)
        return selection

    async def _count_entries(self, selection: Selection, index: str, most: int) -> int:
        return await self._events.count_documents(
            selection.entries_in(index), hint=index, limit=most, maxTimeMS=QUERY_TIMEOUT_MS
        )

    async def count(self, selection: Selection) -> int:
        if selection.match == _ANY_STATUS:
            return await self._totals.with_statuses(STATUSES)
        if selection.match == {"status": "processed"}:
            return await self._totals.with_statuses(["processed"])
        selection = await self._narrowest(selection)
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
        # A page must not pay for counting all matches. So it is sought in ever longer stretches of time,
        # each with the index that has the fewest entries there.
        selection = selection.beyond(after, ascending=ascending)
        entries = max(_FIRST_PROBE, 2 * (offset + limit))
        while selection.rivals:
            stretch, is_all = await self._stretch(selection, min(entries, MAX_SKIP), ascending)
            found = await self._page(stretch, ascending, limit, offset)
            if is_all or len(found) == limit:
                return found
            entries *= _PROBE_GROWTH
        return await self._page(selection, ascending, limit, offset)

    async def _stretch(self, selection: Selection, entries: int, ascending: bool) -> tuple[Selection, bool]:
        """The most of the list's beginning that an index spans with so many entries, and if that is all."""
        ordered = [index for index, wanted in selection.rivals.items() if _is_read_in_order(wanted)]
        rows = await asyncio.gather(*(self._entry_at(selection, i, entries, ascending) for i in ordered))
        ends = {i: (row["time"], row["_id"]) for i, row in zip(ordered, rows, strict=True) if row}
        if len(ends) < len(selection.rivals):
            settled = await self._narrowest_below(selection, entries + 1)
            if not settled.rivals or not ends:  # with no ends, events arrived between the two looks
                return settled, True
        index = (max if ascending else min)(ends, key=ends.__getitem__)
        return selection.served_by(index).cut_at(ends[index][0], keep_later=not ascending), False

    async def _entry_at(self, selection: Selection, index: str, at: int, ascending: bool) -> Document | None:
        return await self._events.find_one(
            selection.entries_in(index),
            ["time"],
            sort=_OLDEST_FIRST if ascending else _NEWEST_FIRST,
            skip=at,
            hint=index,
            max_time_ms=QUERY_TIMEOUT_MS,
        )

    async def _page(
        self, selection: Selection, ascending: bool, limit: int, offset: int
    ) -> list[StoredEvent]:
        cursor = self._events.find(
            selection.match,
            {"payload": False},
            sort=_OLDEST_FIRST if ascending else _NEWEST_FIRST,
            skip=min(offset, MAX_SKIP),
            limit=limit,
            batch_size=limit,
            hint=selection.index,
            max_time_ms=QUERY_TIMEOUT_MS,
        )
        return [stored_event(row, selection.generation) for row in await cursor.to_list(None)]

    async def stream(self, selection: Selection) -> AsyncGenerator[tuple[bytes, PayloadForm]]:
        """The bytes of every match, oldest first."""
        selection = await self._narrowest(selection)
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
        for row in await self._events.find({"_id": {"$in": keys}}, batch_size=len(keys) + 1).to_list(None):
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


def _is_read_in_order(wanted: object) -> bool:
    return not isinstance(wanted, dict) or len(wanted["$in"]) <= _MOST_MERGED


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

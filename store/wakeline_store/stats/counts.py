"""Counts of stored events. They read indexes, never rows."""

import asyncio
from dataclasses import dataclass

from wakeline_schemas.stats import Hour, StatusCounts
from wakeline_schemas.times import HOUR, SECOND, format_time
from wakeline_store.clock import now
from wakeline_store.events.rows import STATUSES
from wakeline_store.mongo.codec import loaded
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document

# Up to this many index entries are simply counted for every request.
_CHEAP_ROWS = 50_000
_REUSE_TIME = 60 * SECOND


@dataclass(frozen=True, slots=True)
class Histogram:
    hours: list[Hour]
    counted_at: int


class EventCounts:
    def __init__(self, database: Database) -> None:
        self._events = database["events"]
        self._costly: dict[int, Histogram] = {}
        self._one_at_a_time = asyncio.Lock()

    async def totals(self) -> StatusCounts:
        rows, failed, pending = await asyncio.gather(
            self._events.estimated_document_count(), self.with_status("failed"), self.with_status("pending")
        )
        if rows <= _CHEAP_ROWS:
            processed = await self.with_status("processed")
        else:  # nearly all rows are processed, so it is the others that are counted
            processed = max(0, rows - failed - pending - await self.with_status("erased"))
        return StatusCounts(processed=processed, failed=failed, pending=pending)

    async def with_status(self, status: str) -> int:
        return await self._count({"status": status}, "status")

    async def unresolved(self) -> int:
        return await self._count({"resolved": False}, "resolved")

    async def hourly(self, hours: int) -> Histogram:
        """By the events' own time, up to and including this hour. A costly answer is reused for a minute."""
        async with self._one_at_a_time:
            moment = now()
            self._costly = {n: h for n, h in self._costly.items() if moment - h.counted_at < _REUSE_TIME}
            if hours in self._costly:
                return self._costly[hours]
            histogram = Histogram(await self._count_hours(hours, moment), moment)
            if sum(h["processed"] + h["failed"] + h["pending"] for h in histogram.hours) > _CHEAP_ROWS:
                self._costly[hours] = histogram
            return histogram

    async def newest_by_namespace(self, limit: int) -> dict[str, int]:
        """The latest event time of each job namespace, for one index seek each."""
        newest = {}
        for lowest in ("", b""):  # a comparison matches one BSON type, and names are stored as either
            pipeline: list[Document] = [
                {"$match": {"jobNamespace": {"$gte": lowest}}},
                {"$sort": {"jobNamespace": -1, "time": -1}},
                {"$group": {"_id": "$jobNamespace", "time": {"$first": "$time"}}},
                {"$limit": limit},
            ]
            async for row in self._events.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS):
                newest[loaded(row["_id"], str)] = row["time"]
        return newest

    async def _count(self, match: Document, index: str) -> int:
        return await self._events.count_documents(match, hint=index, maxTimeMS=QUERY_TIMEOUT_MS)

    async def _count_hours(self, hours: int, moment: int) -> list[Hour]:
        end = moment - moment % HOUR + HOUR
        starts = range(end - hours * HOUR, end, HOUR)
        hour = {"$subtract": ["$time", {"$mod": ["$time", HOUR]}]}
        pipeline: list[Document] = [
            {"$match": {"status": {"$in": STATUSES}, "time": {"$gte": starts[0], "$lt": end}}},
            {"$group": {"_id": {"hour": hour, "status": "$status"}, "count": {"$sum": 1}}},
        ]
        cursor = self._events.aggregate(pipeline, hint="status", maxTimeMS=QUERY_TIMEOUT_MS)
        counts = {(row["_id"]["hour"], row["_id"]["status"]): row["count"] async for row in cursor}
        return [
            Hour(
                hour=format_time(start),
                processed=counts.get((start, "processed"), 0),
                failed=counts.get((start, "failed"), 0),
                pending=counts.get((start, "pending"), 0),
            )
            for start in starts
        ]

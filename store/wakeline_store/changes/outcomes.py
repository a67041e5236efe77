"""What became of each event that a subscription sent. Only offsets are kept: the log holds the text."""

from dataclasses import asdict, dataclass
from typing import Literal

from pymongo import IndexModel

from wakeline_store.changes.blocks import Entry
from wakeline_store.changes.log import ChangeLog
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document

Source = Literal["SUBSCRIBER", "PUBLISHER"]
Result = Literal["failed", "successful"]


@dataclass(frozen=True, slots=True)
class Failure:
    destination_id: str
    reason: str
    timestamp: int
    source: Source


@dataclass(frozen=True, slots=True)
class Record:
    entry: Entry
    failure: Failure | None  # None for an event that every enabled destination has passed without one


class Outcomes:
    """One document per subscription and event. `current` is always the subscription's current offset."""

    def __init__(self, database: Database, changes: ChangeLog) -> None:
        self._collection = database["delivery_outcomes"]
        self._changes = changes

    async def create_indexes(self) -> None:
        await self._collection.create_indexes(
            [
                IndexModel([("subscription", 1), ("failed", 1), ("offset", 1)]),
                IndexModel("offset", partialFilterExpression={"failed": True}),
            ]
        )

    async def save(
        self, subscription_id: str, destination_id: str, offset: int, failure: Failure | None
    ) -> None:
        """Replaces what was known of this event at this destination."""
        is_other = {"$ne": ["$$this.destination_id", {"$literal": destination_id}]}
        others = {"$filter": {"input": {"$ifNull": ["$failures", []]}, "cond": is_other}}
        failures = {"$concatArrays": [others, {"$literal": [asdict(failure)] if failure else []}]}
        await self._collection.update_one(
            {"_id": f"{subscription_id}/{offset}"},
            [
                {"$set": {"subscription": subscription_id, "offset": offset, "failures": failures}},
                {"$set": {"failed": {"$ne": ["$failures", []]}}},
            ],
            upsert=True,
        )

    async def count_events(self, subscription_id: str, current: int, result: Result) -> int:
        """An event counts once, at however many destinations it failed."""
        match = _match(subscription_id, current, result)
        return await self._collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS)

    async def failed_offsets(self, subscription_id: str, after: int) -> set[int]:
        match = {"subscription": subscription_id, "failed": True, "offset": {"$gt": after}}
        return {row["offset"] async for row in self._collection.find(match, {"offset": True})}

    async def failures(
        self, subscription_id: str | None, source: str | None, limit: int, skip: int
    ) -> list[Record]:
        """Newest first, one per event and destination. No id means every subscription."""
        match = _match(subscription_id, 0, "failed") if subscription_id else {"failed": True}
        return await self._page(match, {"failures.source": source} if source else {}, limit, skip)

    async def records(
        self, subscription_id: str, current: int, result: Result | None, limit: int, skip: int
    ) -> list[Record]:
        """Newest first."""
        return await self._page(_match(subscription_id, current, result), {}, limit, skip)

    async def count_records(self, subscription_id: str, current: int, result: Result | None) -> int:
        total = 0 if result == "failed" else await self.count_events(subscription_id, current, "successful")
        if result != "successful":
            stages: list[Document] = [
                {"$match": _match(subscription_id, current, "failed")},
                {"$group": {"_id": None, "count": {"$sum": {"$size": "$failures"}}}},
            ]
            async for row in self._collection.aggregate(stages, maxTimeMS=QUERY_TIMEOUT_MS):
                total += row["count"]
        return total

    async def forget_unfinished(self, subscription_id: str, current: int) -> None:
        """Events that only some destinations have got must not count as successful once they are skipped."""
        match = {"subscription": subscription_id, "failed": False, "offset": {"$gt": current}}
        await self._collection.delete_many(match)

    async def forget(self, subscription_id: str) -> None:
        await self._collection.delete_many({"subscription": subscription_id})

    async def forget_pruned(self, subscription_ids: list[str]) -> None:
        latest = (await self._changes.head()).offset
        oldest = await self._changes.read(0, 1)
        pruned = {"$lt": oldest[0].offset if oldest else latest + 1}
        await self._collection.delete_many(
            {"subscription": {"$in": subscription_ids}, "failed": {"$in": [False, True]}, "offset": pruned}
        )

    async def _page(self, match: Document, narrowed: Document, limit: int, skip: int) -> list[Record]:
        if not limit:
            return []
        stages: list[Document] = [
            {"$match": match},
            {"$sort": {"offset": -1}},
            {"$unwind": {"path": "$failures", "preserveNullAndEmptyArrays": True}},
            {"$match": narrowed},
            {"$skip": skip},
            {"$limit": limit},
        ]
        rows = await self._collection.aggregate(stages, maxTimeMS=QUERY_TIMEOUT_MS).to_list(None)
        entries = await self._changes.at({row["offset"] for row in rows})
        return [
            Record(entries[row["offset"]], Failure(**row["failures"]) if row["failed"] else None)
            for row in rows
            if row["offset"] in entries
        ]


def _match(subscription_id: str, current: int, result: Result | None) -> Document:
    kinds: dict[Result, Document] = {
        "failed": {"subscription": subscription_id, "failed": True},
        "successful": {"subscription": subscription_id, "failed": False, "offset": {"$lte": current}},
    }
    return kinds[result] if result else {"$or": list(kinds.values())}

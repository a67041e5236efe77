"""The change log. Only a fold appends to it, inside its transaction, so offsets have no gaps."""

import asyncio
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pymongo import IndexModel, UpdateOne
from pymongo.results import InsertManyResult

from wakeline_schemas.changes.announcing import Change
from wakeline_schemas.changes.blanking import Blanker
from wakeline_schemas.changes.naming import uuid_text
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.connection import QUERY_TIMEOUT_MS, Database, Document, Session
from wakeline_store.encoding import compress, compress_all, decompress, now

_BYTES_PER_INSERT = 2 * MIB


@dataclass(frozen=True, slots=True)
class Entry:
    offset: int
    timestamp_ms: int
    event_type: str
    entity_type: str
    subject: Key  # the asset, or the failed event
    body: bytes  # the ChangeEvent's JSON


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self.collection = database["changes"]
        self._versions = database["versions"]
        self._meta = database["meta"]

    async def create_indexes(self) -> None:
        indirect = IndexModel("cause", partialFilterExpression={"indirect": True})
        await self.collection.create_indexes([IndexModel("subject"), IndexModel("timestamp"), indirect])
        # A transaction is a poor place to create a collection, and on a sharded cluster an impossible one.
        await self._versions.create_indexes([IndexModel("_id")])

    async def latest_offset(self) -> int:
        head = await self._meta.find_one({"_id": "changes"})
        return int(head["offset"]) if head else 0

    async def read(self, after: int, limit: int) -> list[Entry]:
        return await self.find({"_id": {"$gt": after}}, limit)

    async def find(
        self, match: Document, limit: int, *, skip: int = 0, newest_first: bool = False
    ) -> list[Entry]:
        order = [("_id", -1 if newest_first else 1)]
        cursor = self.collection.find(
            match, sort=order, skip=skip, limit=limit, batch_size=limit, max_time_ms=QUERY_TIMEOUT_MS
        )
        return [
            Entry(
                row["_id"],
                row["timestamp"],
                row["eventType"],
                row["entityType"],
                row["subject"],
                decompress(row["body"]),
            )
            for row in (await cursor.to_list(None) if limit else ())
        ]

    async def page(
        self, entity_types: dict[str, list[str]], start_ms: int, end_ms: int | None, after: int, limit: int
    ) -> tuple[list[Entry], int]:
        """Entries of the entity types wanted for each event type, and how many there are on all pages."""
        kinds = [
            {"eventType": kind, "entityType": {"$in": types}} for kind, types in entity_types.items() if types
        ]
        # Timestamps never fall, so a range of time is a range of offsets, which needs no sorting.
        first = await self._nearest({"$gte": start_ms}, 1)
        last = await self.latest_offset() if end_ms is None else await self._nearest({"$lte": end_ms}, -1)
        if not (kinds and first and last):
            return [], 0
        match = {"$or": kinds, "_id": {"$gte": first, "$lte": last}}
        total = await self.collection.count_documents(match, maxTimeMS=QUERY_TIMEOUT_MS)
        return await self.find(match | {"_id": {"$gte": max(first, after + 1), "$lte": last}}, limit), total

    async def _nearest(self, bound: Document, direction: int) -> int | None:
        """The lowest offset within a bound on time, or with -1 the highest."""
        row = await self.collection.find_one(
            {"timestamp": bound}, {"timestamp": 1}, sort=[("timestamp", direction)]
        )
        tied = row and await self.collection.find_one(
            {"timestamp": row["timestamp"]}, {"_id": 1}, sort=[("_id", direction)], hint=[("timestamp", 1)]
        )
        return int(tied["_id"]) if tied else None

    async def append(self, changes: Iterable[Change], session: Session) -> None:
        head = await self._meta.find_one({"_id": "changes"}, session=session) or {"offset": 0, "timestamp": 0}
        # Timestamps never fall, although each fold may run on another machine's clock.
        timestamp = max(now() // 1_000, head["timestamp"])
        offset = head["offset"]
        writing: asyncio.Future[InsertManyResult] | None = None
        try:
            # Each part is written while the next is rendered.
            for part in _rendered_parts(changes, timestamp):
                packed = await compress_all([body for _, body in part])
                rows = [
                    _row(offset + at + 1, timestamp, change, packed[at])
                    for at, (change, _) in enumerate(part)
                ]
                offset += len(rows)
                if writing is not None:
                    await writing
                writing = asyncio.ensure_future(self.collection.insert_many(rows, session=session))
        finally:
            if writing is not None:
                await writing
        if offset > head["offset"]:
            head = {"offset": offset, "timestamp": timestamp}
            await self._meta.update_one({"_id": "changes"}, {"$set": head}, upsert=True, session=session)

    async def mentioned(self, subjects: list[Key], session: Session) -> set[Key]:
        return set(await self.collection.distinct("subject", {"subject": {"$in": subjects}}, session=session))

    async def versions(self, assets: list[Key], session: Session) -> dict[Key, int]:
        """Versions outlive a rebuild. An asset that is left out is at its first."""
        cursor = self._versions.find({"_id": {"$in": assets}}, batch_size=len(assets) + 1, session=session)
        return {row["_id"]: row["version"] for row in await cursor.to_list(None)}

    async def save_versions(self, versions: dict[Key, int], session: Session) -> None:
        updates = [
            UpdateOne({"_id": key}, {"$set": {"version": v}}, upsert=True) for key, v in versions.items()
        ]
        if updates:
            await self._versions.bulk_write(updates, session=session)

    async def forget_versions(self, assets: set[Key], session: Session) -> None:
        await self._versions.delete_many({"_id": {"$in": list(assets)}}, session=session)

    async def blank(self, subjects: set[Key], erased: set[Key], blanker: Blanker) -> None:
        match: Document = {"subject": {"$in": list(subjects | erased)}}
        if not blanker:
            match["cause"] = {"$in": list(erased)}
        caused = {"cause": {"$in": list(erased)}, "indirect": True}
        async for row in self.collection.find({"$or": [match, caused]}, batch_size=200):
            body = decompress(row["body"])
            if (blanked := blanker.blank(body, was_the_cause=row["cause"] in erased)) != body:
                await self.collection.update_one({"_id": row["_id"]}, {"$set": {"body": compress(blanked)}})

    async def prune(self, before_ms: int, up_to_offset: int, *, dry_run: bool = False) -> int:
        old = {"timestamp": {"$lt": before_ms}, "_id": {"$lte": up_to_offset}}
        if dry_run:
            return await self.collection.count_documents(old)
        return (await self.collection.delete_many(old)).deleted_count


def _rendered_parts(changes: Iterable[Change], timestamp: int) -> Iterator[list[tuple[Change, bytes]]]:
    part, size = [], 0
    for change in changes:
        part.append((change, body := change.render(uuid_text(os.urandom(16), "4"), timestamp)))
        size += len(body)
        if size >= _BYTES_PER_INSERT:
            yield part
            part, size = [], 0
    if part:
        yield part


def _row(offset: int, timestamp: int, change: Change, body: bytes) -> Document:
    row = {
        "_id": offset,
        "timestamp": timestamp,
        "eventType": change.type,
        "entityType": change.entity_type,
        "subject": change.subject,
        "cause": change.cause.event,
        "body": body,
    }
    return row | {"indirect": True} if change.cause.is_indirect else row

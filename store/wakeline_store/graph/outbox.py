"""The `outbox` collection: events that are durable but not yet folded into the graph or announced."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from bson import ObjectId

from wakeline_lineage.changes.announcing import Rejection
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.compression import compress, decompress
from wakeline_store.mongo.connection import Collection, Document, Session

# These bound one fold, and so its transaction and its memory.
OCCURRENCES_PER_FOLD = 20_000
WORK_PER_FOLD = 20_000
_OCCURRENCES_PER_ENTRY = 500
_WORK_PER_ENTRY = 4_000
_ENTRIES_PER_FOLD = 500


class _Entry(NamedTuple):
    occurrences: list[Occurrence]
    work: dict[Key, int]
    rejections: list[Rejection]


@dataclass(slots=True)
class Backlog:
    entries: list[ObjectId]
    occurrences: list[Occurrence]
    rejections: list[Rejection]


class Outbox:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    async def add(
        self, occurrences: list[tuple[Occurrence, EventStructure]], rejections: list[Rejection]
    ) -> None:
        entries = []
        rows: list[Occurrence] = []
        work: dict[Key, int] = {}
        total_work = 0
        for occurrence, structure in occurrences:
            if len(rows) >= _OCCURRENCES_PER_ENTRY or total_work >= _WORK_PER_ENTRY:
                entries.append(_entry(rows, work, []))
                rows, work, total_work = [], {}, 0
            rows.append(occurrence)
            if structure.key not in work:
                work[structure.key] = structure.item_count
                total_work += structure.item_count
        if rows or rejections:
            await self.collection.insert_many([*entries, _entry(rows, work, rejections)])

    async def newest(self) -> ObjectId | None:
        entry = await self.collection.find_one({}, ["_id"], sort=[("_id", -1)])
        return None if entry is None else ObjectId(entry["_id"])

    async def holds_up_to(self, newest: ObjectId) -> bool:
        return await self.collection.find_one({"_id": {"$lte": newest}}, ["_id"]) is not None

    async def length(self) -> int:
        return await self.collection.count_documents({})

    async def oldest(self, session: Session, share: float = 1) -> Backlog:
        """As much as one fold takes, or a share of that, and at least one entry."""
        backlog = Backlog([], [], [])
        work: dict[Key, int] = {}
        cursor = self.collection.find(
            {}, sort=[("_id", 1)], limit=_ENTRIES_PER_FOLD, batch_size=50, session=session
        )
        async for entry in cursor:
            occurrences, entry_work, rejections = loaded(
                msgspec.msgpack.decode(decompress(entry["body"])), _Entry
            )
            backlog.rejections += rejections
            backlog.entries.append(entry["_id"])
            backlog.occurrences += occurrences
            work |= entry_work
            events = len(backlog.occurrences) + len(backlog.rejections)
            if events >= share * OCCURRENCES_PER_FOLD or sum(work.values()) >= share * WORK_PER_FOLD:
                await cursor.close()
                break
        return backlog

    async def remove(self, backlog: Backlog, session: Session) -> None:
        await self.collection.delete_many({"_id": {"$in": backlog.entries}}, session=session)


def _entry(occurrences: list[Occurrence], work: dict[Key, int], rejections: list[Rejection]) -> Document:
    return {"body": compress(msgspec.msgpack.encode(stored((occurrences, work, rejections))))}

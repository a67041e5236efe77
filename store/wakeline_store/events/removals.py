"""The `removals` collection. A removal is stored before it runs, so that anyone can finish it."""

from typing import Any

import msgspec
from bson import ObjectId
from pymongo import ReplaceOne

from wakeline_schemas.ids import Key
from wakeline_store.events.payloads import Payloads
from wakeline_store.mongo.codec import loaded
from wakeline_store.mongo.connection import Database, Document


class Removal(msgspec.Struct, rename={"key": "_id", "structures": "shapes", "runs": "units"}):
    events: list[Key]
    erase: bool  # leave each event's id, so that a redelivery is recognised
    # Once the rows are gone, only these tell what to repair.
    structures: set[Key] = set()
    runs: set[Key] = set()
    key: Any = msgspec.field(default_factory=ObjectId)


class Removals:
    def __init__(self, database: Database, payloads: Payloads) -> None:
        self._removals = database["removals"]
        self._events = database["events"]
        self._payloads = payloads

    async def add(self, removal: Removal) -> None:
        await self._removals.insert_one(
            {"_id": removal.key, "events": removal.events, "erase": removal.erase} | _traces(removal)
        )

    async def unfinished(self) -> list[Removal]:
        return [loaded(row, Removal) async for row in self._removals.find({}, sort=[("_id", 1)], limit=100)]

    async def count_unfinished(self) -> int:
        return await self._removals.count_documents({})

    async def remove_rows(self, removal: Removal) -> None:
        traces = {name: {"$each": keys} for name, keys in _traces(removal).items()}
        await self._removals.update_one({"_id": removal.key}, {"$addToSet": traces})
        if removal.erase:
            await self._events.bulk_write(
                [ReplaceOne({"_id": key}, {"status": "erased"}) for key in removal.events]
            )
        else:
            await self._events.delete_many({"_id": {"$in": removal.events}, "status": {"$ne": "erased"}})
        await self._payloads.delete(removal.events)

    async def finish(self, removal: Removal) -> None:
        await self._removals.delete_one({"_id": removal.key})


def _traces(removal: Removal) -> Document:
    return {"shapes": sorted(removal.structures), "units": sorted(removal.runs)}

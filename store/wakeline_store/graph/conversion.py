"""Prepares a generation of format 1 or 2, so that folding its events again brings it to today's format."""

from collections.abc import AsyncIterator

import zstandard
from pymongo import UpdateOne

from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_schemas.times import event_of
from wakeline_store.graph.assets import SUMMARY_FIELDS
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.outbox import decoded
from wakeline_store.mongo.connection import Collection, Database, Document, insert_absent

# An older format wrote a column's text out for each of its sources, so a small event could take gigabytes.
_LARGEST_DECODED_BYTES = 64 * MIB
_OLD_INDEXES = {
    "shapes": ["assets_1"],
    "runs": ["subject_1_last_1", "parentRunId_1_subject_1"],
    "relations": ["from_1_permanent_1", "to_1_permanent_1"],
}


class Conversion:
    """Every step can be repeated. Only the holder of the fold's lock may take one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._meta = database["meta"]

    async def progress(self) -> dict[str, Key] | None:
        """The last event that is folded again, by generation. None when nothing is left to convert."""
        progress: dict[str, Key] | None = (await self._meta.find_one({"_id": "format"}) or {}).get(
            "converted"
        )
        return progress

    async def is_rebuild_owed(self) -> bool:
        """An older format derived other things from the events, so all is derived again."""
        return await self._meta.find_one({"_id": "format", "rebuildOwed": True}) is not None

    async def note_rebuilt(self) -> None:
        await self._meta.update_one({"_id": "format"}, {"$unset": {"rebuildOwed": ""}})

    async def save_progress(self, generation: Generation, after: Key) -> None:
        unfinished = {"_id": "format", "converted": {"$exists": True}}
        await self._meta.update_one(unfinished, {"$set": {f"converted.{generation.number}": after}})

    async def clear(self, generation: Generation) -> None:
        """Drops all that rested on the old lists of structures. What was not yet folded waits meanwhile."""
        async for entry in generation.outbox.collection.find():
            await insert_absent(self._waiting(generation), [entry])
            await generation.outbox.collection.delete_one({"_id": entry["_id"]})
        await self._database.drop_collection(f"flows{generation.number}")
        for name, indexes in _OLD_INDEXES.items():
            collection = self._database[f"{name}{generation.number}"]
            for index in (await collection.index_information()).keys() & indexes:
                await collection.drop_index(index)
        await generation.runs.collection.update_many({}, {"$unset": {"tier": "", "shapes": ""}})
        unasserted: list[Document] = [
            {"$set": {"current": {"$eq": ["$permanent", True]}}},
            {"$unset": "holders"},
        ]
        await generation.relations.collection.update_many({}, unasserted)
        assets = generation.assets
        await assets.collection.update_many(
            {}, {"$unset": {"writer": "", "attachedFlow": "", "baseline": ""}}
        )
        while page := await assets.documents({"trigrams": None}, projection=SUMMARY_FIELDS, limit=1_000):
            await assets.collection.bulk_write(
                [
                    UpdateOne({"_id": row["_id"]}, {"$set": assets.fixed_fields(assets.from_document(row))})
                    for row in page
                ]
            )
        await generation.namespaces.recount(None)

    async def old_structures(self, generation: Generation) -> AsyncIterator[tuple[Key, bytes, bool]]:
        """Each with its compressed text, and whether that is too large to decode."""
        async for row in generation.structures.collection.find({"names": None}, ["body"], batch_size=100):
            yield row["_id"], row["body"], zstandard.frame_content_size(row["body"]) > _LARGEST_DECODED_BYTES

    async def waiting_events(self, generation: Generation) -> set[Key]:
        return {
            event_of(each.order)
            async for entry in self._waiting(generation).find()
            for each in decoded(entry).occurrences
        }

    async def finish(self, generations: list[Generation]) -> None:
        for generation in generations:
            # Under new ids, since a process of the old format may still be waiting for the old ones.
            async for entry in self._waiting(generation).find(sort=[("_id", 1)]):
                await generation.outbox.collection.insert_one({"body": entry["body"]})
            await self._waiting(generation).drop()
        await self._meta.update_one({"_id": "format"}, {"$unset": {"converted": ""}})

    def _waiting(self, generation: Generation) -> Collection:
        return self._database[f"waiting{generation.number}"]

"""The life of a generation: begun beside the one in use, filled, switched to, and at last dropped."""

import asyncio
import contextlib
import re
from typing import TYPE_CHECKING

from pymongo import UpdateOne
from pymongo.errors import OperationFailure

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_schemas.records import RebuildReport
from wakeline_service.fold.runner import FoldLock
from wakeline_store.clock import now
from wakeline_store.events.rows import structure_field, structure_link
from wakeline_store.graph.generation import COLLECTIONS
from wakeline_store.mongo.meta import State, build_inputs

if TYPE_CHECKING:
    from wakeline_store.store import Store

# A replaced generation stays this long for readers that began on it. A slower reader starts over.
GRACE_SECONDS = 3

_LAST_BATCH_SECONDS = 0.5
_COLLECTION = re.compile(rf"(?:{'|'.join(COLLECTIONS)})(\d+)")
_INDEX = re.compile(r"shape(\d+)")


class Generations:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._meta = store.database["meta"]
        self._events = store.database["events"]

    async def report(self) -> RebuildReport:
        state = await self._meta.find_one({"_id": "state"}) or {}
        return {
            "generation": state["generation"],
            "rebuilding": state["building"] is not None,
            "rebuildDue": state.get("builtWith") != build_inputs(state.get("rules")),
        }

    async def begin(self) -> tuple[int, Key]:
        """Start a rebuild, or go on with one that was interrupted. Gives its number and its checkpoint."""
        await self.sweep()
        state = await self._meta.find_one({"_id": "state"}) or {}
        wanted = build_inputs(state.get("rules"))
        if state["building"] is not None and state["buildingWith"] == wanted:
            await self._store.generation(state["building"]).create_indexes()
            return state["building"], state["checkpoint"]
        # A number is never used again, since a stale writer may still write to it.
        number = (state.get("lastGeneration") or state["generation"]) + 1
        await self._meta.update_one({"_id": "state"}, {"$set": {"lastGeneration": number}})
        await self._store.generation(number).create_indexes()
        begun = {"building": number, "buildingWith": wanted, "checkpoint": bytes(16)}
        await self._meta.update_one({"_id": "state"}, {"$set": begun, "$inc": {"epoch": 1}})
        return number, bytes(16)

    async def size(self) -> int:
        return await self._events.estimated_document_count()

    async def next_events(self, after: Key) -> tuple[list[Key], list[Key]]:
        """The next keys, and those of them that are processed."""
        cursor = self._events.find(
            {"_id": {"$gt": after}}, ["status", "size"], sort=[("_id", 1)], limit=BATCH_EVENTS
        )
        passed, processed, size = [], [], 0
        for row in await cursor.to_list(None):
            passed.append(row["_id"])
            if row["status"] == "processed":
                processed.append(row["_id"])
                size += row["size"]
                if size >= BATCH_BYTES:
                    break
        return passed, processed

    async def link(self, parsed_events: list[ParsedEvent], state: State) -> None:
        """Record each event's structure in the new generation, and forget those of dropped ones."""
        assert state.building is not None
        stale = {
            structure_field(n): ""
            for n in range(max(1, state.generation - 5), state.building)
            if n != state.generation
        }
        updates = [
            UpdateOne(
                {
                    "_id": parsed.key,
                    "status": "processed",
                    structure_field(state.building): {"$exists": False},
                },
                {"$set": structure_link(parsed, [state.building])} | ({"$unset": stale} if stale else {}),
            )
            for parsed in parsed_events
            if parsed.derived is not None
        ]
        if updates:
            await self._events.bulk_write(updates, ordered=False)

    async def save_checkpoint(self, building: int, key: Key) -> None:
        await self._meta.update_one({"_id": "state", "building": building}, {"$max": {"checkpoint": key}})

    async def switch(self, building: int) -> None:
        async def switch_in(lock: FoldLock) -> None:
            # With writers paused, the old generation announces just what the new one takes in silently.
            await lock.pause_writers(True)
            await asyncio.sleep(_LAST_BATCH_SECONDS)
            for number in reversed((await self._store.meta.read()).generations):
                await lock.drain(self._store.generation(number))
            switched = {
                "generation": building,
                "building": None,
                "builtWith": "$buildingWith",
                "switchedAt": now(),
            }
            async with lock.transaction() as transaction:
                await self._meta.update_one(
                    {"_id": "state", "building": building},
                    [{"$set": switched | {"epoch": {"$add": ["$epoch", 1]}}}],
                    session=await transaction.session(),
                )
            await lock.pause_writers(False)

        await self._store.folds.catch_up(self._store.generation(building))
        await self._store.folds.with_lock(switch_in)

    async def abandon(self) -> None:
        # Passing over a number lets the sweep take the abandoned one.
        change = {"$set": {"building": None}, "$inc": {"epoch": 1, "lastGeneration": 1}}
        await self._meta.update_one({"_id": "state", "building": {"$ne": None}}, change)

    async def sweep(self) -> None:
        """Drop every generation that is neither in use nor being built."""
        names = await self._store.database.list_collection_names()
        indexes = list(await self._events.index_information())
        state = await self._meta.find_one({"_id": "state"}) or {}

        def is_obsolete(pattern: re.Pattern[str], name: str) -> bool:
            match = pattern.fullmatch(name)
            # The newest number may be a rebuild's that is just creating its indexes.
            live = (state["generation"], state["building"], state.get("lastGeneration"))
            return match is not None and int(match[1]) not in live

        collections = [name for name in names if is_obsolete(_COLLECTION, name)]
        if collections:
            await asyncio.sleep(
                min(GRACE_SECONDS, GRACE_SECONDS - (now() - state.get("switchedAt", 0)) / 1e6)
            )
        for name in collections:
            await self._store.database.drop_collection(name)
        for name in indexes:
            if is_obsolete(_INDEX, name):
                with contextlib.suppress(OperationFailure):  # another sweep was quicker
                    await self._events.drop_index(name)

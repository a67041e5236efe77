"""The life of a generation: begun beside the one in use, filled, switched to, and at last dropped."""

import asyncio
import contextlib
import re

from pymongo import UpdateOne
from pymongo.errors import OperationFailure

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS
from wakeline_schemas.records import RebuildReport
from wakeline_store.clock import now
from wakeline_store.graph.generation import COLLECTIONS, Generation
from wakeline_store.graph.history import receipt_field, structure_field, structure_link
from wakeline_store.graph.structures import StructureCache
from wakeline_store.mongo.connection import Database, Document, Session
from wakeline_store.mongo.meta import Fence, Meta, State, build_inputs

# A replaced generation stays this long for readers that began on it. A slower reader starts over.
GRACE_SECONDS = 3

_COLLECTION = re.compile(rf"(?:{'|'.join(COLLECTIONS)})(\d+)")
_INDEX = re.compile(r"(?:shape|receipt)(\d+)(?:_runId|_shape\d+)?")


class Generations:
    def __init__(self, database: Database, meta: Meta) -> None:
        self.meta = meta
        self.is_sharded = False
        self._database = database
        self._meta = database["meta"]
        self._events = database["events"]
        self._cache = StructureCache()
        self._known: dict[int, Generation] = {}

    def get(self, number: int) -> Generation:
        if number not in self._known:
            self._known[number] = Generation(self._database, number, self._cache, self.is_sharded)
        return self._known[number]

    async def create_indexes(self, number: int) -> None:
        await self.get(number).create_indexes()
        await self.get(number).history.create_indexes()

    async def active(self) -> Generation:
        """The generation in use. Its structures are up to date; the rest may lag by the outbox."""
        return self.get((await self.meta.read()).generation)

    async def active_after_outbox(self) -> tuple[Generation, Fence, bool]:
        """Also whether its outbox may have an entry. It hardly ever changes, so all is asked at once."""
        guess = self.get(self.meta.last_seen_generation)
        state, fence, has_entry = await self.meta.read_after_outbox(guess.outbox.collection)
        return self.get(state.generation), fence, has_entry or state.generation != guess.number

    async def is_in_use(self, generation: Generation, session: Session) -> bool:
        match = {"_id": "state", "generation": generation.number}
        return await self._meta.find_one(match, ["_id"], session=session) is not None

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
            await self.create_indexes(state["building"])
            return state["building"], state["checkpoint"]
        # A number is never used again, since a stale writer may still write to it.
        number = (state.get("lastGeneration") or state["generation"]) + 1
        await self._meta.update_one({"_id": "state"}, {"$set": {"lastGeneration": number}})
        await self.create_indexes(number)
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

    async def link(self, parsed_events: list[ParsedEvent], rows: dict[Key, Document], state: State) -> None:
        """Record each event's structure in the new generation, and forget those of dropped ones."""
        assert state.building is not None
        stale = {
            field: ""
            for n in range(max(1, state.generation - 5), state.building)
            if n != state.generation
            for field in (structure_field(n), receipt_field(n))
        }
        updates = [
            UpdateOne(
                {
                    "_id": parsed.key,
                    "status": "processed",
                    structure_field(state.building): {"$exists": False},
                },
                {"$set": structure_link(parsed, [state.building], rows[parsed.key].get("createdAt"))}
                | ({"$unset": stale} if stale else {}),
            )
            for parsed in parsed_events
            if parsed.derived is not None
        ]
        if updates:
            await self._events.bulk_write(updates, ordered=False)

    async def save_checkpoint(self, building: int, key: Key) -> None:
        await self._meta.update_one({"_id": "state", "building": building}, {"$max": {"checkpoint": key}})

    async def switch(self, building: int, session: Session) -> None:
        switched = {
            "generation": building,
            "building": None,
            "builtWith": "$buildingWith",
            "switchedAt": now(),
        }
        change = [{"$set": switched | {"epoch": {"$add": ["$epoch", 1]}}}]
        await self._meta.update_one({"_id": "state", "building": building}, change, session=session)
        generation = self.get(building)
        assets = await generation.assets.collection.estimated_document_count()
        await generation.unchecked.add_everything(max(assets, 1), session)

    async def abandon(self) -> None:
        # Passing over a number lets the sweep take the abandoned one.
        change = {"$set": {"building": None}, "$inc": {"epoch": 1, "lastGeneration": 1}}
        await self._meta.update_one({"_id": "state", "building": {"$ne": None}}, change)

    async def sweep(self) -> None:
        """Drop every generation that is neither in use nor being built."""
        names = await self._database.list_collection_names()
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
            await self._database.drop_collection(name)
        for name in indexes:
            if is_obsolete(_INDEX, name):
                with contextlib.suppress(OperationFailure):  # another sweep was quicker
                    await self._events.drop_index(name)

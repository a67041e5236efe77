"""Removing events. A removal is stored before it runs, so whoever comes next finishes one that was cut off.

Writers wait while one runs, and a batch that was under way is repeated: a repair reads the event rows,
which must then hold everything that the graph does.
"""

from typing import TYPE_CHECKING

from pymongo import ReplaceOne

from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import FoldLock
from wakeline_service.upkeep.blanking import blank_changes
from wakeline_service.upkeep.repair import repair
from wakeline_store.events.rows import OCCURRENCE_FIELDS, occurrence_of_row, structure_field
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.meta import State

if TYPE_CHECKING:
    from wakeline_store.store import Store


class Removals:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._removals = store.database["removals"]
        self._events = store.database["events"]

    async def erase(self, key: Key) -> None:
        """Leave only the event's id, so that a redelivery is recognised."""
        await self._run({"events": [key], "erase": True, "shapes": [], "units": []})

    async def erase_again(
        self, occurrences: list[tuple[Occurrence, EventStructure]], keys: list[Key]
    ) -> None:
        """A writer met erased events, and an earlier attempt at its batch may have recorded them."""
        runs = [occurrence.run_key(structure) for occurrence, structure in occurrences]
        await self._run(
            {"events": keys, "erase": True, "shapes": [s.key for _, s in occurrences], "units": runs}
        )

    async def delete(self, keys: list[Key]) -> None:
        await self._run({"events": keys, "erase": False, "shapes": [], "units": []})

    async def state_for_writing(self) -> State:
        while (state := await self._store.meta.read()).are_writers_paused:
            await self._store.folds.with_lock(self._finish_all)
        return state

    async def finish_abandoned(self) -> None:
        if await self._removals.find_one({}, ["_id"]):
            await self._store.folds.with_lock(self._finish_all)

    async def _run(self, removal: Document) -> None:
        await self._removals.insert_one(removal)
        await self._store.folds.with_lock(self._finish_all)

    async def _finish_all(self, lock: FoldLock) -> None:
        removals = await self._removals.find({}, sort=[("_id", 1)], limit=100).to_list(None)
        if removals:
            await lock.pause_writers(True)
        state = await self._store.meta.read()
        for removal in removals:
            await self._finish(lock, removal, state)
        if state.are_writers_paused:
            await lock.pause_writers(False)

    async def _finish(self, lock: FoldLock, removal: Document, state: State) -> None:
        keys = removal["events"]
        structures, runs = await self._traces(keys, state)
        structures.update(removal["shapes"])
        runs.update(removal["units"])
        # Once the rows are gone, only this document can tell what to repair.
        traces = {"shapes": {"$each": sorted(structures)}, "units": {"$each": sorted(runs)}}
        await self._removals.update_one({"_id": removal["_id"]}, {"$addToSet": traces})
        if removal["erase"]:
            await self._events.bulk_write([ReplaceOne({"_id": key}, {"status": "erased"}) for key in keys])
        else:
            await self._events.delete_many({"_id": {"$in": keys}, "status": {"$ne": "erased"}})
        await self._store.payloads.delete(keys)
        if removal["erase"]:
            await blank_changes(lock, self._store.generation(state.generation), set(keys), structures, runs)
        if structures:
            for number in state.generations:
                await repair(lock, self._store.generation(number), set(keys), structures, runs)
        if removal["erase"]:
            for key in keys:
                await self._store.replays.forget_event(key)
            await self._store.generations.sweep()
        await self._removals.delete_one({"_id": removal["_id"]})

    async def _traces(self, keys: list[Key], state: State) -> tuple[set[Key], set[Key]]:
        fields = [*OCCURRENCE_FIELDS, *map(structure_field, state.generations)]
        rows = await self._events.find({"_id": {"$in": keys}}, fields).to_list(None)
        structure_keys: set[Key] = set()
        run_keys: set[Key] = set()
        for number in state.generations:
            occurrences = [occurrence_of_row(row, number) for row in rows if structure_field(number) in row]
            structures = await self._store.generation(number).structures.load(
                occurrence.structure for occurrence in occurrences
            )
            structure_keys.update(structures)
            run_keys.update(
                s.run_key(structures[s.structure]) for s in occurrences if s.structure in structures
            )
        return structure_keys, run_keys

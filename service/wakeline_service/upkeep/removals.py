"""Removing events. A removal is stored before it runs, so whoever comes next finishes one that was cut off.

Writers wait while one runs, and a batch that was under way is repeated: a repair reads the event rows,
which must then hold everything that the graph does.
"""

from typing import TYPE_CHECKING

from pymongo import ReplaceOne

from wakeline_lineage.rules.occurrence import Sighting
from wakeline_lineage.structure import Shape
from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import Turn
from wakeline_service.upkeep.blanking import blank_changes
from wakeline_service.upkeep.repair import repair
from wakeline_store.events.rows import SIGHTING_FIELDS, shape_field, sighting_of_row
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

    async def erase_again(self, sightings: list[tuple[Sighting, Shape]], keys: list[Key]) -> None:
        """A writer met erased events, and an earlier attempt at its batch may have recorded them."""
        units = [sighting.unit_key(shape) for sighting, shape in sightings]
        await self._run(
            {"events": keys, "erase": True, "shapes": [s.key for _, s in sightings], "units": units}
        )

    async def delete(self, keys: list[Key]) -> None:
        await self._run({"events": keys, "erase": False, "shapes": [], "units": []})

    async def state_for_writing(self) -> State:
        while (state := await self._store.meta.read()).are_writers_paused:
            await self._store.folder.take_turn(self._finish_all)
        return state

    async def finish_abandoned(self) -> None:
        if await self._removals.find_one({}, ["_id"]):
            await self._store.folder.take_turn(self._finish_all)

    async def _run(self, removal: Document) -> None:
        await self._removals.insert_one(removal)
        await self._store.folder.take_turn(self._finish_all)

    async def _finish_all(self, turn: Turn) -> None:
        removals = await self._removals.find({}, sort=[("_id", 1)], limit=100).to_list(None)
        if removals:
            await turn.pause_writers(True)
        state = await self._store.meta.read()
        for removal in removals:
            await self._finish(turn, removal, state)
        if state.are_writers_paused:
            await turn.pause_writers(False)

    async def _finish(self, turn: Turn, removal: Document, state: State) -> None:
        keys = removal["events"]
        shapes, units = await self._traces(keys, state)
        shapes.update(removal["shapes"])
        units.update(removal["units"])
        # Once the rows are gone, only this document can tell what to repair.
        traces = {"shapes": {"$each": sorted(shapes)}, "units": {"$each": sorted(units)}}
        await self._removals.update_one({"_id": removal["_id"]}, {"$addToSet": traces})
        if removal["erase"]:
            await self._events.bulk_write([ReplaceOne({"_id": key}, {"status": "erased"}) for key in keys])
        else:
            await self._events.delete_many({"_id": {"$in": keys}, "status": {"$ne": "erased"}})
        await self._store.payloads.delete(keys)
        if removal["erase"]:
            await blank_changes(turn, self._store.generation(state.generation), set(keys), shapes, units)
        if shapes:
            for number in state.generations:
                await repair(turn, self._store.generation(number), set(keys), shapes, units)
        if removal["erase"]:
            for key in keys:
                await self._store.replays.forget_event(key)
            await self._store.generations.sweep()
        await self._removals.delete_one({"_id": removal["_id"]})

    async def _traces(self, keys: list[Key], state: State) -> tuple[set[Key], set[Key]]:
        fields = [*SIGHTING_FIELDS, *map(shape_field, state.generations)]
        rows = await self._events.find({"_id": {"$in": keys}}, fields).to_list(None)
        shape_keys: set[Key] = set()
        unit_keys: set[Key] = set()
        for number in state.generations:
            sightings = [sighting_of_row(row, number) for row in rows if shape_field(number) in row]
            shapes = await self._store.generation(number).shapes.load(
                sighting.shape for sighting in sightings
            )
            shape_keys.update(shapes)
            unit_keys.update(s.unit_key(shapes[s.shape]) for s in sightings if s.shape in shapes)
        return shape_keys, unit_keys

"""Removing events.

Writers wait while a removal runs, and a batch that was under way is repeated: a repair reads the event
rows, which must then hold everything that the graph does.
"""

from dataclasses import dataclass

from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.upkeep.blanking import blank_changes
from wakeline_service.upkeep.repair import repair
from wakeline_store.changes.log import ChangeLog
from wakeline_store.events.removals import Removal, Removals
from wakeline_store.events.replays import Replays
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.lock import FoldLock
from wakeline_store.mongo.meta import State


@dataclass
class Remover:
    removals: Removals
    generations: Generations
    folds: FoldRunner
    changes: ChangeLog
    replays: Replays

    async def erase(self, key: Key) -> None:
        await self.remove(Removal([key], erase=True))

    async def remove(self, removal: Removal) -> None:
        await self.removals.add(removal)
        await self.folds.with_lock(self._finish_all)

    async def state_for_writing(self) -> State:
        while (state := await self.generations.meta.read()).are_writers_paused:
            await self.folds.with_lock(self._finish_all)
        return state

    async def finish_abandoned(self) -> None:
        if await self.removals.unfinished():
            await self.folds.with_lock(self._finish_all)

    async def _finish_all(self, lock: FoldLock) -> None:
        if removals := await self.removals.unfinished():
            await lock.pause_writers(True)
        state = await self.generations.meta.read()
        for removal in removals:
            await self._finish(lock, removal, [self.generations.get(number) for number in state.generations])
        if state.are_writers_paused:
            await lock.pause_writers(False)

    async def _finish(self, lock: FoldLock, removal: Removal, generations: list[Generation]) -> None:
        for generation in generations:
            occurrences = await generation.history.of_events(removal.events)
            structures = await generation.structures.load(each.structure for each in occurrences)
            removal.structures.update(structures)
            removal.runs.update(
                o.run_key(structures[o.structure]) for o in occurrences if o.structure in structures
            )
        await self.removals.remove_rows(removal)
        if removal.erase:
            await self.folds.drain(lock, generations[0])
            await blank_changes(self.changes, generations[0], removal)
        for generation in generations if removal.structures else ():
            await self.folds.drain(lock, generation)
            await repair(lock, generation, self.changes, removal)
        if removal.erase:
            for key in removal.events:
                await self.replays.forget_event(key)
            await self.generations.sweep()
        await self.removals.finish(removal)

"""Removing events.

Writers wait while a removal runs, and a batch that was under way is repeated: a repair reads the event
rows, which must then hold everything that the graph does.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.upkeep.blanking import blank_changes
from wakeline_service.upkeep.former_names import blank_former_names
from wakeline_service.upkeep.repair import Repair
from wakeline_store.changes.log import ChangeLog
from wakeline_store.events.reading import EventReader
from wakeline_store.events.removals import Removal, Removals
from wakeline_store.events.replays import Replays
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.lock import FoldLock, LockLostError
from wakeline_store.mongo.faults import cause_of, is_outage
from wakeline_store.mongo.meta import State

log = structlog.get_logger()


class RemovalError(WakelineError):
    """A removal failed for something that no waiting cures. It stays stored, and workers try it again."""


@dataclass
class Remover:
    removals: Removals
    generations: Generations
    folds: FoldRunner
    changes: ChangeLog
    replays: Replays
    events: EventReader

    async def erase(self, key: Key) -> None:
        await self.remove(Removal([key], erase=True))

    async def remove(self, removal: Removal) -> None:
        await self.removals.add(removal)
        failures: dict[Any, str] = {}
        await self.folds.with_lock(partial(self.finish_all, failures=failures))
        if cause := failures.get(removal.key):
            raise RemovalError(
                f"The graph may still show what these events said, since its repair failed: {cause}"
                " Mend that and run `wakeline set-aside retry`."
            )

    async def state_for_writing(self) -> State:
        while (state := await self.generations.meta.read()).are_writers_paused:
            await self.folds.with_lock(self.finish_all)
        return state

    async def finish_abandoned(self) -> bool:
        """False if one failed."""
        failures: dict[Any, str] = {}
        if await self.removals.unfinished():
            await self.folds.with_lock(partial(self.finish_all, failures=failures))
        return not failures

    async def finish_all(self, lock: FoldLock, failures: dict[Any, str] | None = None) -> None:
        if removals := await self.removals.unfinished():
            await lock.pause_writers(True)
        state = await self.generations.meta.read()
        for removal in removals:
            try:
                await self._finish(
                    lock, removal, [self.generations.get(number) for number in state.generations]
                )
            except Exception as error:
                if is_outage(error) or isinstance(error, LockLostError | WakelineError):
                    raise
                log.error("a removal failed, and is tried again later", reason=cause_of(error))
                if failures is not None:
                    failures[removal.key] = cause_of(error)
        if state.are_writers_paused:
            await lock.pause_writers(False)

    async def _finish(self, lock: FoldLock, removal: Removal, generations: list[Generation]) -> None:
        for generation in generations:
            occurrences = await generation.history.of_events(removal.events)
            jobs = await generation.structures.main_assets({each.structure for each in occurrences})
            removal.structures.update(jobs)
            removal.runs.update(
                each.run_key_under(jobs[each.structure]) for each in occurrences if each.structure in jobs
            )
        if removal.erase:
            await blank_former_names(self.changes, self.events, generations[0], removal)
        await self.removals.remove_rows(removal)
        for generation in generations:
            await generation.outbox.forget(removal.events)
            await self.folds.drain(lock, generation)
            await generation.set_aside.forget(removal.events)
        if removal.erase:
            await blank_changes(self.changes, generations[0], removal)
        for generation in generations if removal.structures else ():
            await Repair(self.folds, self.changes, lock, generation, removal).run()
        if removal.erase:
            for key in removal.events:
                await self.replays.forget_event(key)
            await self.generations.sweep()
        await self.removals.finish(removal)

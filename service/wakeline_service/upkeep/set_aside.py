"""What an operator can do about work that folds have set aside."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog

from wakeline_schemas.ids import Key, public_id
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.upkeep.removals import Remover
from wakeline_store.events.removals import Removal
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.lock import FoldLock

log = structlog.get_logger()

_EVENTS_PER_REMOVAL = 10_000


@dataclass
class SetAsideWork:
    generations: Generations
    folds: FoldRunner
    remover: Remover

    async def retry(self, job: Key | None) -> None:
        """One job's work, or all. What fails again is set aside again before this returns."""
        for number in (await self.generations.meta.read()).generations:
            generation = self.generations.get(number)
            for key, reason in (await generation.set_aside.reasons(job)).items():
                log.info(
                    "work set aside is retried", job=public_id("asset", key) if key else None, reason=reason
                )
            await self.folds.with_lock(
                partial(self._fold_again, generation, await generation.set_aside.entry_ids(job))
            )
        await self.remover.finish_abandoned()  # the same fault may have stopped a repair

    async def erase(self, job: Key) -> int:
        """Erases the events of this job that are set aside, and gives their number."""
        events = sorted(await (await self.generations.active()).set_aside.events([job]))
        for start in range(0, len(events), _EVENTS_PER_REMOVAL):
            await self.remover.remove(Removal(events[start : start + _EVENTS_PER_REMOVAL], erase=True))
        if not job:
            for number in (await self.generations.meta.read()).generations:
                await self.generations.get(number).set_aside.drop_unreadable()
        await self.retry(job)  # what is left of it may have failed only because of them
        return len(events)

    async def _fold_again(self, generation: Generation, entry_ids: list[Any], lock: FoldLock) -> None:
        for entry_id in entry_ids:
            async with lock.transaction() as transaction:
                await generation.set_aside.return_to_outbox(entry_id, await transaction.session())
        await self.folds.drain(lock, generation)

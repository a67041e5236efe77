"""Derives everything again into a new generation, while the old one goes on serving."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import Key, event_id
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_service.upkeep.exclusive import OnProgress, check_lease, sole_upkeep
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.lock import FoldLock
from wakeline_store.mongo.leases import Leases

_BATCHES_PER_FOLD = 10
_LAST_BATCH_SECONDS = 0.5


@dataclass(slots=True)
class Rebuilt:
    events: int = 0
    # Processed events that today's code or limits cannot derive. They stay processed, with no lineage.
    skipped: list[str] = field(default_factory=list)


@dataclass
class Rebuilder:
    leases: Leases
    generations: Generations
    events: EventReader
    folds: FoldRunner
    ingestor: Ingestor

    async def rebuild(self, on_progress: OnProgress) -> Rebuilt:
        result, until_stored, batches = Rebuilt(), self.ingestor.retry.until_stored, 0
        async with sole_upkeep(self.leases) as lease:
            building, checkpoint = await self.generations.begin()
            catch_up = partial(self.folds.catch_up, self.generations.get(building))
            while passed := await until_stored(partial(self._derive_next, building, checkpoint, result)):
                check_lease(lease)
                checkpoint, batches = passed[-1], batches + 1
                on_progress(len(passed))
                if batches % _BATCHES_PER_FOLD == 0:
                    await until_stored(catch_up)
            check_lease(lease)
            await until_stored(catch_up)
            await until_stored(lambda: self.folds.with_lock(partial(self._switch, building)))
            await self.generations.sweep()
        return result

    async def abandon(self) -> None:
        async with sole_upkeep(self.leases):
            await self.generations.abandon()
            await self.generations.sweep()

    async def _derive_next(self, building: int, after: Key, result: Rebuilt) -> list[Key]:
        passed, processed = await self.generations.next_events(after)
        if not passed:
            return []
        arrivals = await self.ingestor.parse(
            [Message(each.raw) for each in await self.events.with_payloads(processed)]
        )
        while True:
            state = await self.ingestor.bring_up_to_date(arrivals)
            if state.building != building:
                raise WakelineError(
                    "Another process finished or abandoned this rebuild. See `wakeline status`."
                )
            if await self.ingestor.writer.derive_again([arrival.parsed for arrival in arrivals], state):
                break
        await self.generations.save_checkpoint(building, passed[-1])
        result.events += len(arrivals)
        result.skipped += [event_id(arrival.parsed.key) for arrival in arrivals if arrival.parsed.failure]
        return passed

    async def _switch(self, building: int, lock: FoldLock) -> None:
        # With writers paused, the old generation announces just what the new one takes in silently.
        await lock.pause_writers(True)
        await asyncio.sleep(_LAST_BATCH_SECONDS)
        for number in reversed((await self.generations.meta.read()).generations):
            await self.folds.drain(lock, self.generations.get(number))
        async with lock.transaction() as transaction:
            await self.generations.switch(building, await transaction.session())
        await lock.pause_writers(False)

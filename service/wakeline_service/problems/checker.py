"""Runs checks. Each takes some queued and overdue assets, and stores their health in one transaction."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import partial

from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.problems.announcing import announce
from wakeline_service.problems.evaluating import evaluate
from wakeline_service.problems.revising import Revision
from wakeline_store.changes.log import ChangeLog
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.invalidations import InvalidationLog
from wakeline_store.graph.lock import FoldLock
from wakeline_store.graph.unchecked import Mark, Taken
from wakeline_store.mongo.leases import Leases
from wakeline_store.stats.activity import Activity

_ASSETS_PER_CHECK = 3_000
_LEASE_SECONDS = 5
_READER_SECONDS = 5
_WAIT_SECONDS = 0.02
# So few take a reader less time to check than to wait for a worker.
_FEW_ASSETS = 500


@dataclass
class Checker:
    generations: Generations
    folds: FoldRunner
    leases: Leases
    changes: ChangeLog
    invalidations: InvalidationLog
    activity: Activity
    announced_age: int

    async def checked(self) -> tuple[Generation, int]:
        """For a reader: the generation in use, and how many assets are unchecked after a bounded wait."""
        generation = await self.folds.folded()
        queue, moment = generation.unchecked, now()
        newest = await queue.newest()

        async def left() -> int:
            return (await queue.count(newest) if newest else 0) + await generation.health.count_due(moment)

        if count := await left():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_READER_SECONDS):
                    while count:
                        is_ours = count <= _FEW_ASSETS or not await self.activity.has_live_worker()
                        # A reader may run out of time, but must not cancel a transaction.
                        if not (is_ours and await asyncio.shield(self.check())):
                            await asyncio.sleep(_WAIT_SECONDS)
                        count = await left()
        return generation, count + await generation.health.count_faulty()

    async def check(self, *, announces_lateness: bool = False) -> bool:
        """False if there was nothing to do, or another process is doing it."""
        generation = await self.generations.active()
        due = partial(generation.health.due, with_held=announces_lateness)
        if await generation.unchecked.newest() is None and not await due(now(), 1):
            return False
        async with self.leases.hold("check", _LEASE_SECONDS) as lease:
            if lease is None:
                return False
            mark, moment = await generation.unchecked.mark(), now()
            generation = self.generations.get(mark.generation)
            taken = await generation.unchecked.oldest(_ASSETS_PER_CHECK)
            revision = Revision(moment, moment - self.announced_age, announces_lateness)
            if taken.is_everything:
                revision.postponed = dict.fromkeys(await generation.known_assets(), True)
            else:
                overdue = dict.fromkeys(await due(moment, _ASSETS_PER_CHECK), False)
                await evaluate(generation, revision, taken.assets | overdue, taken.jobs)
            await self.folds.with_lock(partial(self._save, generation, mark, taken, revision))
        return True

    async def _save(
        self, generation: Generation, mark: Mark, taken: Taken, revision: Revision, lock: FoldLock
    ) -> None:
        async with lock.transaction() as transaction:
            await self.invalidations.record(*lock.fences, set(), transaction)  # the graph stays as it is
            if not await generation.unchecked.advance(mark, await transaction.session()):
                return
            await generation.unchecked.replace(taken, revision.postponed, transaction)
            await generation.health.save(revision.rows, revision.stored, transaction)
            await generation.assets.save_health(revision.states, transaction)
            await generation.problems.replace(revision.problems, transaction)
            await announce(FoldBatch(generation, transaction), self.changes, revision.notices)

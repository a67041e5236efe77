"""Runs folds. Workers do so all the time; a reader does when it finds occurrences that are not folded yet."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator

from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.change_detector import announce
from wakeline_service.fold.current import refresh_main_assets
from wakeline_service.fold.writers import refresh_writers
from wakeline_store.changes.log import ChangeLog
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.invalidations import InvalidationLog
from wakeline_store.graph.lock import FoldLock, FoldLocks
from wakeline_store.mongo.meta import Fence

_SLOW_SECONDS = 5
_WAIT_SECONDS = 0.02


class FoldSize:
    """Folds shrink while they are slow, so that no backlog is too large for a transaction's minute."""

    def __init__(self) -> None:
        self.share = 1.0

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            is_slow = time.monotonic() - started > _SLOW_SECONDS
            self.share = max(self.share / 4, 1 / 64) if is_slow else min(self.share * 1.25, 1)


async def finish(batch: FoldBatch) -> None:
    """Work out what follows from the touched runs, which must be saved, and save the rest."""
    await refresh_main_assets(batch)
    await batch.relations.save()
    await refresh_writers(batch)
    for key in batch.gone:
        batch.assets.states.pop(key, None)
    await batch.assets.save()
    await batch.lineages.save()


class FoldRunner:
    def __init__(
        self,
        locks: FoldLocks,
        generations: Generations,
        changes: ChangeLog,
        invalidations: InvalidationLog,
        result_age: int,
    ) -> None:
        self._locks = locks
        self._generations = generations
        self._changes = changes
        self._invalidations = invalidations
        self._result_age = result_age
        self._size = FoldSize()
        self._one_at_a_time = asyncio.Lock()

    async def folded(self) -> Generation:
        """The generation in use, holding the lineage of every event that is processed by now."""
        return (await self.folded_with_fence())[0]

    async def folded_with_fence(self) -> tuple[Generation, Fence | None]:
        """With the fence, unless there was something to fold."""
        generation, fence, has_unfolded = await self._generations.active_after_outbox()
        if not has_unfolded:
            return generation, fence
        # A reader may run out of time, but a fold must not be cancelled in the middle of its transaction.
        await asyncio.shield(self.catch_up(generation))
        return generation, None

    async def catch_up(self, generation: Generation) -> None:
        """Return once everything that is in the outbox now has been folded, by us or by another process."""
        newest = await generation.outbox.newest()
        while newest is not None:
            async with self._one_at_a_time:
                if not await generation.outbox.holds_up_to(newest):
                    return
                if not await self._locks.try_with(lambda lock: self._fold(lock, generation)):
                    await asyncio.sleep(_WAIT_SECONDS)

    async def with_lock(self, action: Callable[[FoldLock], Awaitable[None]]) -> None:
        """Run an action that is safe to repeat, waiting for the lease and starting over if it is lost."""
        async with self._one_at_a_time:
            while not await self._locks.try_with(action):
                await asyncio.sleep(_WAIT_SECONDS)

    async def drain(self, lock: FoldLock, generation: Generation) -> None:
        newest = await generation.outbox.newest()
        while newest is not None and await generation.outbox.holds_up_to(newest):
            await self._fold(lock, generation)

    async def _fold(self, lock: FoldLock, generation: Generation) -> None:
        """Fold the oldest part of the outbox."""
        with self._size.timing():
            async with lock.transaction() as transaction:
                session = await transaction.session()
                backlog = await generation.outbox.oldest(session, self._size.share)
                # A generation that is being built only catches up with what was announced already.
                is_in_use = await self._generations.is_in_use(generation, session)
                head, batch = await self._changes.head(session), FoldBatch(generation, transaction)
                await batch.absorb(backlog.occurrences)
                await finish(batch)
                if (changed := batch.changed_in_graph()) is not None:
                    await self._invalidations.record(*lock.fences, changed, transaction)
                if is_in_use:
                    await announce(batch, self._changes, head, backlog.rejections, now() - self._result_age)
                await generation.outbox.remove(backlog, await transaction.session())

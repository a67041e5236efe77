"""Runs folds. Workers do so all the time; a reader does only when no worker is alive."""

import asyncio
import contextlib
import gc
import time
from collections.abc import Awaitable, Callable, Iterator

import structlog

from wakeline_service.fold.containing import Containment
from wakeline_service.fold.folder import Choice, Folder, WorkError
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lock import FoldLock, FoldLocks
from wakeline_store.graph.outbox import Entry, UnreadableEntryError
from wakeline_store.mongo.connection import Session
from wakeline_store.mongo.meta import Fence
from wakeline_store.stats.activity import Activity

log = structlog.get_logger()

_SLOW_SECONDS = 5
_WAIT_SECONDS = 0.02


class FoldSize:
    """Folds shrink while they are slow or fail, so that no backlog is too large for a transaction."""

    def __init__(self) -> None:
        self.share = 1.0

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        started, went_well = time.monotonic(), False
        try:
            yield
            went_well = time.monotonic() - started <= _SLOW_SECONDS
        finally:
            self.share = min(self.share * 1.25, 1) if went_well else max(self.share / 4, 1 / 64)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A fold keeps what it makes until its end, so the collector would walk all that in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class FoldRunner:
    def __init__(self, locks: FoldLocks, folder: Folder, activity: Activity) -> None:
        self._locks = locks
        self._folder = folder
        self._activity = activity
        self._size = FoldSize()
        self._one_at_a_time = asyncio.Lock()

    async def folded(self) -> Generation:
        """The generation in use, with every event that is processed by now and not set aside."""
        return (await self.folded_with_fence())[0]

    async def folded_with_fence(self) -> tuple[Generation, Fence | None]:
        """With the fence, unless there was something to fold."""
        generation, fence, has_unfolded = await self._folder.generations.active_after_outbox()
        if not has_unfolded:
            return generation, fence
        newest = await generation.outbox.newest()
        while newest is not None and await generation.outbox.holds_up_to(newest):
            if await self._activity.has_live_worker():
                await asyncio.sleep(_WAIT_SECONDS)
            else:
                # A reader may run out of time, but a fold must not be cancelled within its transaction.
                await asyncio.shield(self.catch_up(generation))
        return generation, None

    async def catch_up(self, generation: Generation, after_each: Callable[[], None] = lambda: None) -> None:
        """Return once everything that is in the outbox now has been folded, by us or by another process."""
        newest = await generation.outbox.newest()
        while newest is not None:
            async with self._one_at_a_time:
                if not await generation.outbox.holds_up_to(newest):
                    return
                if not await self._locks.try_with(lambda lock: self._fold(lock, generation)):
                    await asyncio.sleep(_WAIT_SECONDS)
            after_each()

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
        """Fold the oldest part of the outbox, or set aside what cannot be folded."""
        try:
            await self._fold_or_contain(lock, generation)
        except UnreadableEntryError as error:  # containment reads the outbox too, and may be first to meet it
            log.error("an entry of the outbox is set aside", reason=str(error))
            async with lock.transaction() as transaction:
                await generation.set_aside.add_unreadable(
                    error.document, str(error), await transaction.session()
                )

    async def _fold_or_contain(self, lock: FoldLock, generation: Generation) -> None:
        share = self._size.share

        async def oldest(session: Session) -> Choice:
            entries = await generation.outbox.oldest(session, share)
            return entries, {key: Entry(is_silent=entry.is_silent) for key, entry in entries.items()}

        try:
            with self._size.timing(), _no_garbage_collection():
                await self._folder.fold(lock, generation, share, oldest)
        except WorkError as error:
            log.warning("a fold failed, and is tried in parts", reason=str(error))
            containment = Containment(self._folder, lock, generation, share)
            await containment.run(error)
            self._size.share = containment.share

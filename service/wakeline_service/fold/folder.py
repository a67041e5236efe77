"""One fold: one transaction that takes entries out of the outbox and changes the graph."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from wakeline_service.fold.absorbing import absorb
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.change_detector import announce
from wakeline_service.fold.queueing import queue_for_check
from wakeline_service.fold.steps import finish, leave_tasks
from wakeline_store.changes.log import ChangeLog
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.invalidations import InvalidationLog
from wakeline_store.graph.lock import FoldLock
from wakeline_store.graph.outbox import Entry
from wakeline_store.mongo.connection import Session
from wakeline_store.mongo.faults import cause_of, is_conflict, is_outage

# MongoDB ends a transaction after a minute, and then reports no more than a conflict.
_TOO_LONG_SECONDS = 45

# By entry id: what to fold, and what to leave.
Choice = tuple[dict[Any, Entry], dict[Any, Entry]]


class WorkError(Exception):
    """A fold failed for something in its work, which no waiting cures."""


@dataclass
class Folder:
    generations: Generations
    changes: ChangeLog
    invalidations: InvalidationLog
    result_age: int

    async def fold(
        self,
        lock: FoldLock,
        generation: Generation,
        share: float,
        choose: Callable[[Session], Awaitable[Choice]],
    ) -> None:
        chosen_at = None
        try:
            async with lock.transaction() as transaction:
                folded, rest = await choose(await transaction.session())
                chosen_at = time.monotonic()
                if folded:
                    batch = FoldBatch(
                        generation,
                        transaction,
                        share,
                        (task for entry in folded.values() for task in entry.tasks),
                    )
                    await self._apply(lock, batch, list(folded.values()))
                    leave_tasks(batch, folded, rest)
                    await generation.outbox.replace(rest, await transaction.session())
        except Exception as error:
            if chosen_at is None:  # it would have struck any work
                raise
            if is_conflict(error) and time.monotonic() - chosen_at > _TOO_LONG_SECONDS:
                raise WorkError("It takes longer than MongoDB allows a transaction.") from error
            if is_outage(error):
                raise
            raise WorkError(cause_of(error)) from error

    async def _apply(self, lock: FoldLock, batch: FoldBatch, entries: list[Entry]) -> None:
        # A generation that is being built only catches up with what was announced already.
        is_in_use = await self.generations.is_in_use(batch.generation, await batch.transaction.session())
        await absorb(batch, [each for entry in entries for each in entry.occurrences])
        await finish(batch)
        if (changed := batch.changed_in_graph()) is not None:
            await self.invalidations.record(*lock.fences, changed, batch.transaction)
        if is_in_use:
            await queue_for_check(batch, is_silent=entries[0].is_silent)
        if is_in_use and not entries[0].is_silent:
            rejections = [each for entry in entries for each in entry.rejections]
            await announce(batch, self.changes, rejections, now() - self.result_age)

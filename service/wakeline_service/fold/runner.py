"""Runs folds. Workers do so all the time; a reader does when it finds occurrences that are not folded yet."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from bson import ObjectId
from pymongo import ReadPreference, WriteConcern
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern

from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.change_detector import announce
from wakeline_service.fold.current import refresh_main_assets
from wakeline_service.fold.writers import refresh_writers
from wakeline_store.changes.log import ChangeLog
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.invalidations import Fence, InvalidationLog
from wakeline_store.mongo.connection import Client, Database, DatabaseError, Session
from wakeline_store.mongo.leases import Lease, Leases
from wakeline_store.mongo.transaction import Transaction

_LEASE_SECONDS = 5
_SLOW_SECONDS = 5
_WAIT_SECONDS = 0.02
_INTERRUPTED = 11601


class _FencedError(Exception):
    """A later holder of the lease has folded."""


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


class FoldLock:
    """One process's turn at changing derived data."""

    def __init__(
        self, database: Database, session: Session, lease: Lease, result_age: int, size: FoldSize
    ) -> None:
        self.changes = ChangeLog(database)
        self._invalidations = InvalidationLog(database)
        self._fences = Fence(0, None), Fence(0, None)  # before and after the transaction under way
        self._size = size
        self._meta = database["meta"]
        self._result_age = result_age
        self._session = session
        self._lease = lease

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        durable = WriteConcern("majority", j=True)
        async with self._session.start_transaction(ReadConcern("snapshot"), durable, ReadPreference.PRIMARY):
            # Every fold writes this document first, so no two overlap, whatever became of the lease.
            mark = ObjectId()
            fence = await self._meta.find_one_and_update(
                {"_id": "fence", "token": {"$lte": self._lease.token}},
                {"$set": {"token": self._lease.token, "mark": mark}, "$inc": {"folds": 1}},
                session=self._session,
            )
            if fence is None:
                raise _FencedError
            self._fences = Fence.of(fence), Fence(fence["folds"] + 1, mark)
            transaction = Transaction(self._session)
            try:
                yield transaction
                await transaction.session()
            finally:
                await transaction.abandon()

    async def fold(self, generation: Generation) -> None:
        """Fold the oldest part of the outbox."""
        with self._size.timing():
            await self._fold(generation)

    async def _fold(self, generation: Generation) -> None:
        async with self.transaction() as transaction:
            session = await transaction.session()
            backlog = await generation.outbox.oldest(session, self._size.share)
            # A generation that is being built only catches up with what was announced already.
            in_use = {"_id": "state", "generation": generation.number}
            is_in_use = await self._meta.find_one(in_use, ["_id"], session=session)
            head = await self.changes.head(session)
            batch = FoldBatch(generation, transaction)
            await batch.absorb(backlog.occurrences)
            await finish(batch)
            if (touched := batch.changed_in_graph()) is not None:
                await self._invalidations.record(*self._fences, touched, transaction)
            if is_in_use:
                await announce(batch, self.changes, head, backlog.rejections, now() - self._result_age)
            await generation.outbox.remove(backlog, await transaction.session())

    async def pause_writers(self, paused: bool) -> None:
        """A writer that finds this set takes a turn itself, and so ends a pause whose owner died."""
        async with self.transaction() as transaction:
            change = {"$set": {"paused": paused}, "$inc": {"epoch": 1}}
            await self._meta.update_one({"_id": "state"}, change, session=await transaction.session())

    async def drain(self, generation: Generation) -> None:
        newest = await generation.outbox.newest()
        while newest is not None and await generation.outbox.holds_up_to(newest):
            await self.fold(generation)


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
    def __init__(self, client: Client, database: Database, leases: Leases, result_age: int) -> None:
        self._result_age = result_age
        self._client = client
        self._database = database
        self._leases = leases
        self._size = FoldSize()
        self._one_at_a_time = asyncio.Lock()

    async def catch_up(self, generation: Generation) -> None:
        """Return once everything that is in the outbox now has been folded, by us or by another process."""
        newest = await generation.outbox.newest()
        while newest is not None:
            async with self._one_at_a_time:
                if not await generation.outbox.holds_up_to(newest):
                    return
                if not await self._try_with_lock(lambda lock: lock.fold(generation)):
                    await asyncio.sleep(_WAIT_SECONDS)

    async def with_lock(self, action: Callable[[FoldLock], Awaitable[None]]) -> None:
        """Run an action that is safe to repeat, waiting for the lease and starting over if it is lost."""
        async with self._one_at_a_time:
            while not await self._try_with_lock(action):
                await asyncio.sleep(_WAIT_SECONDS)

    async def _try_with_lock(self, action: Callable[[FoldLock], Awaitable[None]]) -> bool:
        try:
            async with (
                await self._client.start_session() as session,
                self._leases.hold("fold", _LEASE_SECONDS, note=session.session_id) as lease,
            ):
                if lease is None:
                    return False
                await self._end_abandoned_transactions(lease, session)
                await action(FoldLock(self._database, session, lease, self._result_age, self._size))
        except _FencedError:
            return False
        except OperationFailure as error:
            if error.has_error_label("TransientTransactionError") or error.code == _INTERRUPTED:
                return False
            raise
        return True

    async def _end_abandoned_transactions(self, lease: Lease, session: Session) -> None:
        """A dead holder's transaction would otherwise keep its locks for the server's limit of a minute."""
        if abandoned := [session_id for session_id in lease.abandoned if session_id != session.session_id]:
            with contextlib.suppress(DatabaseError):
                await self._client.admin.command("killSessions", abandoned, session=session)

"""One process at a time may change derived data."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

import structlog
from bson import ObjectId
from pymongo import ReadPreference, WriteConcern
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern

from wakeline_store.mongo.connection import Collection, Database, DatabaseError, Session, describe
from wakeline_store.mongo.faults import is_conflict
from wakeline_store.mongo.leases import Lease, Leases
from wakeline_store.mongo.meta import Fence
from wakeline_store.mongo.transaction import Transaction

log = structlog.get_logger()

_LEASE_SECONDS = 5


class LockLostError(Exception):
    """A later holder of the lease has folded."""


class FoldLock:
    """The lock, while this process holds it."""

    def __init__(self, meta: Collection, session: Session, lease: Lease) -> None:
        self.fences = Fence(0, None), Fence(0, None)  # before and after the transaction under way
        self._meta = meta
        self._session = session
        self._lease = lease

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        durable = WriteConcern("majority", j=True)
        async with self._session.start_transaction(ReadConcern("snapshot"), durable, ReadPreference.PRIMARY):
            # Every fold writes this document first, so no two overlap, whatever became of the lease.
            mark = ObjectId()
            fence = await self._meta.find_one_and_update(
                {"_id": "fence", "holder": {"$not": {"$gt": self._lease.token}}},
                {"$set": {"holder": self._lease.token, "mark": mark}, "$inc": {"folds": 1}},
                session=self._session,
            )
            if fence is None:
                raise LockLostError
            self.fences = Fence.of(fence), Fence(fence["folds"] + 1, mark)
            transaction = Transaction(self._session)
            try:
                yield transaction
                await transaction.session()
            finally:
                await transaction.abandon()

    async def pause_writers(self, paused: bool) -> None:
        """A writer that finds this set takes the lock itself, and so ends a pause whose owner died."""
        async with self.transaction() as transaction:
            change = {"$set": {"paused": paused}, "$inc": {"epoch": 1}}
            await self._meta.update_one({"_id": "state"}, change, session=await transaction.session())


class FoldLocks:
    def __init__(self, database: Database, leases: Leases) -> None:
        self._client = database.client
        self._meta = database["meta"]
        self._leases = leases

    async def try_with(self, action: Callable[[FoldLock], Awaitable[None]]) -> bool:
        """False when another process holds the lock, or took it over."""
        try:
            async with (
                await self._client.start_session() as session,
                self._leases.hold("fold", _LEASE_SECONDS, note=session.session_id) as lease,
            ):
                if lease is None:
                    return False
                await self._end_abandoned_transactions(lease, session)
                await action(FoldLock(self._meta, session, lease))
        except LockLostError:
            return False
        except OperationFailure as error:
            if is_conflict(error):
                log.warning("a fold is repeated", reason=describe(error))
                return False
            raise
        return True

    async def _end_abandoned_transactions(self, lease: Lease, session: Session) -> None:
        """A dead holder's transaction would otherwise keep its locks for the server's limit of a minute."""
        if abandoned := [session_id for session_id in lease.abandoned if session_id != session.session_id]:
            with contextlib.suppress(DatabaseError):
                await self._client.admin.command("killSessions", abandoned, session=session)

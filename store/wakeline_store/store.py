"""Opens the database, and makes a part for each group of collections. The parts know nothing of it."""

import asyncio

import structlog
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_store.audit import AuditLog
from wakeline_store.changes.encryption import Cipher
from wakeline_store.changes.log import ChangeLog
from wakeline_store.changes.progress import Deliveries
from wakeline_store.changes.subscriptions import Subscriptions
from wakeline_store.changes.topic import TopicPosition
from wakeline_store.events import rows
from wakeline_store.events.failures import Failures
from wakeline_store.events.feed import Feed
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.pending import PendingQueue
from wakeline_store.events.reading import EventReader
from wakeline_store.events.removals import Removals
from wakeline_store.events.replays import Replays
from wakeline_store.events.writing import EventWriter
from wakeline_store.graph.conversion import Conversion
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.invalidations import InvalidationLog
from wakeline_store.graph.lock import FoldLocks
from wakeline_store.graph.naming import Naming
from wakeline_store.mongo.connection import (
    DatabaseError,
    check_version,
    connect,
    describe,
    is_disk_full,
    is_refusal,
    is_unsupported,
)
from wakeline_store.mongo.leases import Leases
from wakeline_store.mongo.meta import Meta
from wakeline_store.revoked_tokens import RevokedTokens
from wakeline_store.stats.activity import Activity
from wakeline_store.stats.counts import EventCounts
from wakeline_store.stats.offsets import Offsets

log = structlog.get_logger()

_PROBE_SECONDS = 2


class Store:
    def __init__(self, settings: Settings) -> None:
        self.client = connect(settings.required_mongo_url())
        self.database = self.client[settings.mongo_db]
        self.meta = Meta(self.database)
        self.leases = Leases(self.database)
        self.payloads = Payloads(self.database)
        self.events = EventReader(self.database, self.payloads)
        self.writer = EventWriter(self.database, self.payloads)
        self.pending = PendingQueue(self.database, self.payloads, self.events)
        self.failures = Failures(self.database)
        self.replays = Replays(self.database, self.payloads, self.events)
        self.fold_locks = FoldLocks(self.database, self.leases)
        self.changes = ChangeLog(self.database)
        self.subscriptions = Subscriptions(self.database, Cipher(settings.encryption_keys()))
        self.deliveries = Deliveries(self.database, self.changes, self.leases)
        self.topic = TopicPosition(self.database)
        self.feed = Feed(self.database)
        self.naming = Naming(self.database)
        self.generations = Generations(self.database, self.meta)
        self.removals = Removals(self.database, self.payloads)
        self.counts = EventCounts(self.database)
        self.activity = Activity(self.database)
        self.offsets = Offsets(self.database)
        self.audit = AuditLog(self.database)
        self.revoked_tokens = RevokedTokens(self.database)
        self.is_open = False
        self._is_disk_full = False  # as the last attempt to open it found
        self.conversion = Conversion(self.database)
        self.invalidations = InvalidationLog(self.database)

    async def open(self) -> None:
        """Check the format version, and create whatever is missing."""
        await check_version(self.database)
        hello = await self.database.command("hello")
        self.generations.is_sharded = self.feed.is_sharded = hello.get("msg") == "isdbgrid"
        if "setName" not in hello and not self.feed.is_sharded:
            raise WakelineError(
                "MongoDB is not a replica set. Start mongod with --replSet; one node is enough."
            )
        state = await self.meta.initialize()
        await self.database["events"].create_indexes(rows.INDEXES)
        await self.payloads.create_indexes()
        await self.changes.create_indexes()
        await self.invalidations.create()
        await self.subscriptions.create_indexes()
        await self.subscriptions.encrypt_all()
        await self.deliveries.outcomes.create_indexes()
        await self.replays.create_indexes()
        await self.audit.create_indexes()
        await self.revoked_tokens.create_indexes()
        await self.generations.create_indexes(state.generation)
        if state.building is not None:  # an older release may have begun it
            await self.generations.get(state.building).history.create_indexes()
        self.is_open = True

    async def open_when_reachable(self, stopping: asyncio.Event) -> bool:
        async for attempt in AsyncRetrying(retry=retry_if_exception_type(DatabaseError), wait=wait_fixed(1)):
            if self.is_open or stopping.is_set():
                break
            with attempt:
                await self._open_or_say_why_not()
        return self.is_open

    async def _open_or_say_why_not(self) -> None:
        try:
            await self.open()
        except DatabaseError as error:
            if is_refusal(error) or is_unsupported(error):
                raise WakelineError(describe(error)) from None
            log.warning("waiting for MongoDB", reason=describe(error))
            self._is_disk_full = is_disk_full(error)
            raise

    async def readiness(self) -> str:
        """Either "ok", or what is wrong."""
        if not self.is_open:
            return "its disk is full" if self._is_disk_full else "not connected yet"
        try:
            await asyncio.wait_for(self.meta.read(), _PROBE_SECONDS)
            if await asyncio.wait_for(self.conversion.is_rebuild_owed(), _PROBE_SECONDS):
                return "its data is being converted to a new format"
        except (DatabaseError, TimeoutError) as error:
            return "its disk is full" if is_disk_full(error) else "does not answer"
        except WakelineError as error:
            return str(error)
        try:
            await asyncio.wait_for(self.activity.prove_writable(), _PROBE_SECONDS)
        except (DatabaseError, TimeoutError) as error:
            return "its disk is full" if is_disk_full(error) else "does not take writes"
        return "ok"

    def close(self) -> None:
        self.client.close()

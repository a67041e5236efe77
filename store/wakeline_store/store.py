"""The store as a whole: one connection, and a part for each job."""

import asyncio

import structlog

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_schemas.times import HOUR
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.queries.graph_cache import CacheView, GraphCache
from wakeline_service.upkeep.generations import Generations
from wakeline_service.upkeep.naming import Naming
from wakeline_service.upkeep.removals import Removals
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
from wakeline_store.events.replays import Replays
from wakeline_store.events.writing import EventWriter
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.invalidations import Fence, InvalidationLog
from wakeline_store.graph.structures import StructureCache
from wakeline_store.mongo.connection import DatabaseError, connect, describe, is_refusal
from wakeline_store.mongo.leases import Leases
from wakeline_store.mongo.meta import Meta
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
        self.folds = FoldRunner(
            self.client, self.database, self.leases, int(settings.announce_max_age_hours * HOUR)
        )
        self.changes = ChangeLog(self.database)
        self.subscriptions = Subscriptions(self.database)
        self.deliveries = Deliveries(self.database, self.changes, self.leases)
        self.topic = TopicPosition(self.database)
        self.feed = Feed(self.database)
        self.naming = Naming(self.database)
        self.generations = Generations(self)
        self.removals = Removals(self)
        self.counts = EventCounts(self.database)
        self.activity = Activity(self.database)
        self.offsets = Offsets(self.database)
        self.is_open = False
        self.is_sharded = False
        self._invalidations = InvalidationLog(self.database)
        self._cache = GraphCache(self._invalidations)
        self._structure_cache = StructureCache()
        self._generations: dict[int, Generation] = {}

    async def open(self) -> None:
        """Check the format version, and create whatever is missing."""
        hello = await self.database.command("hello")
        self.is_sharded = self.feed.is_sharded = hello.get("msg") == "isdbgrid"
        if "setName" not in hello and not self.is_sharded:
            raise WakelineError(
                "MongoDB is not a replica set. Start mongod with --replSet; one node is enough."
            )
        state = await self.meta.initialize()
        await self.database["events"].create_indexes(rows.INDEXES)
        await self.payloads.create_indexes()
        await self.changes.create_indexes()
        await self._invalidations.create()
        await self.subscriptions.create_indexes()
        await self.deliveries.outcomes.create_indexes()
        await self.replays.create_indexes()
        await self.generation(state.generation).create_indexes()
        self.is_open = True

    async def open_when_reachable(self, stopping: asyncio.Event) -> bool:
        while not self.is_open and not stopping.is_set():
            try:
                await self.open()
            except DatabaseError as error:
                if is_refusal(error):
                    raise WakelineError(describe(error)) from None
                log.warning("waiting for MongoDB", reason=describe(error))
                await asyncio.sleep(1)
        return self.is_open

    async def readiness(self) -> str:
        """Either "ok", or what is wrong."""
        if not self.is_open:
            return "not connected yet"
        try:
            await asyncio.wait_for(self.meta.read(), _PROBE_SECONDS)
        except (DatabaseError, TimeoutError):
            return "does not answer"
        except WakelineError as error:
            return str(error)
        try:
            await asyncio.wait_for(self.activity.prove_writable(), _PROBE_SECONDS)
        except (DatabaseError, TimeoutError):
            return "does not take writes"
        return "ok"

    def close(self) -> None:
        self.client.close()

    def generation(self, number: int) -> Generation:
        if number not in self._generations:
            self._generations[number] = Generation(
                self.database, number, self._structure_cache, self.is_sharded
            )
        return self._generations[number]

    async def active(self) -> Generation:
        """The generation in use. Its structures are up to date; the rest may lag by the outbox."""
        return self.generation((await self.meta.read()).generation)

    async def folded(self) -> Generation:
        """The generation in use, holding the lineage of every event that is processed by now."""
        return (await self._wait_for_folds())[0]

    async def folded_with_cache(self) -> tuple[Generation, CacheView]:
        """Also what this process remembers of that generation's graph."""
        revision = self._cache.revision
        generation, fence = await self._wait_for_folds()
        if fence is None:
            state, fence, _ = await self.meta.read_after_outbox(generation.outbox.collection)
            generation = self.generation(state.generation)
        return generation, await self._cache.as_of(generation.number, fence, revision)

    async def _wait_for_folds(self) -> tuple[Generation, Fence | None]:
        """With the fence, unless there was something to fold."""
        # The generation hardly ever changes, so all can be asked at once.
        guess = self.generation(self.meta.last_seen_generation)
        state, fence, has_unfolded = await self.meta.read_after_outbox(guess.outbox.collection)
        generation = self.generation(state.generation)
        if generation is guess and not has_unfolded:
            return generation, fence
        # A reader may run out of time, but a fold must not be cancelled in the middle of its transaction.
        await asyncio.shield(self.folds.catch_up(generation))
        return generation, None

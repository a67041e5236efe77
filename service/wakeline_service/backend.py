"""Wires the service to the store. Only the start of a process holds this; each part gets what it needs."""

import asyncio
from collections.abc import Callable
from functools import partial

from wakeline_schemas.settings import Settings
from wakeline_schemas.times import HOUR
from wakeline_service.converting import Converter
from wakeline_service.fold.folder import Folder
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.ingest.ingestor import Ingestor
from wakeline_service.ingest.writing import BatchWriter
from wakeline_service.problems.checker import Checker
from wakeline_service.queries.graph_cache import GraphCache
from wakeline_service.rebuilding import Rebuilder
from wakeline_service.retrying import DatabaseRetry
from wakeline_service.upkeep.pruning import Pruner
from wakeline_service.upkeep.removals import Remover
from wakeline_service.upkeep.set_aside import SetAsideWork
from wakeline_store.store import Store


class Backend:
    def __init__(self, settings: Settings, on_retry: Callable[[], None] = lambda: None) -> None:
        store = self.store = Store(settings)
        generations, result_age = store.generations, int(settings.announce_max_age_hours * HOUR)
        self.retry = DatabaseRetry(on_retry)
        self.folds = FoldRunner(
            store.fold_locks,
            Folder(generations, store.changes, store.invalidations, result_age),
            store.activity,
        )
        self.graph_cache = GraphCache(self.folds, generations, store.invalidations)
        self.checker = Checker(
            generations,
            self.folds,
            store.leases,
            store.changes,
            store.invalidations,
            store.activity,
            result_age,
        )
        self.remover = Remover(
            store.removals, generations, self.folds, store.changes, store.replays, store.events
        )
        self.set_aside = SetAsideWork(generations, self.folds, self.remover)
        self.pruner = Pruner(store.leases, store.events, self.remover, store.deliveries, store.topic)
        ingestor = partial(
            Ingestor,
            BatchWriter(store.writer, generations, self.remover),
            store.naming,
            self.retry,
            settings.kafka_topic_namespaces,
        )
        self.ingestor = ingestor(strict=settings.strict)
        # What was processed once stays so, whatever WAKELINE_STRICT says today.
        self.rebuilder = Rebuilder(
            store.leases, generations, store.events, self.folds, ingestor(strict=False)
        )
        self.converter = Converter(
            store.conversion, generations, store.events, self.folds, self.rebuilder.ingestor, self.rebuilder
        )

    async def open(self) -> None:
        await self.store.open()
        await self.converter.convert()

    async def readiness(self) -> str:
        """A probe can be written while events cannot, so what the retries meet counts first."""
        return self.retry.obstacle or await self.store.readiness()

    async def open_when_reachable(self, stopping: asyncio.Event) -> bool:
        if await self.store.open_when_reachable(stopping):
            await self.retry.until_stored(self.converter.convert)
        return self.store.is_open

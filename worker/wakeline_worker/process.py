"""Wires the worker's loops together and runs them until asked to stop."""

import asyncio
from typing import Any

import structlog
from aiohttp import web

from wakeline_schemas.settings import Settings
from wakeline_service.backend import Backend
from wakeline_worker import metrics
from wakeline_worker.check_loop import CheckLoop
from wakeline_worker.consumer import KafkaLoop
from wakeline_worker.dispatching import Dispatcher
from wakeline_worker.fold_loop import FoldLoop
from wakeline_worker.health import health_app
from wakeline_worker.pending import PendingLoop
from wakeline_worker.publishing import Publisher
from wakeline_worker.replaying import ReplayLoop
from wakeline_worker.reporting import Reporter
from wakeline_worker.upkeep_loop import UpkeepLoop

log = structlog.get_logger()

# Below the 30 seconds that container runtimes allow. What is cut off is uncommitted, and so comes again.
_GRACE_SECONDS = 15


class Worker:
    def __init__(self, settings: Settings) -> None:
        backend = self._backend = Backend(settings, metrics.DATABASE_RETRIES.inc)
        self._store = store = backend.store
        ingestor, retry = backend.ingestor, backend.retry
        fold_loop = FoldLoop(store.generations, backend.folds, retry)
        self._reporter = reporter = Reporter(settings, store, retry)
        readiness = backend.readiness
        self._kafka = kafka = (
            KafkaLoop(settings, ingestor, fold_loop, reporter, readiness)
            if settings.kafka_bootstrap
            else None
        )
        self._loops = [
            fold_loop.run,
            CheckLoop(store, backend.checker, fold_loop, retry, reads_kafka=kafka is not None).run,
            ReplayLoop(store, ingestor, fold_loop).run,
            PendingLoop(store.pending, store.events, ingestor, fold_loop, reporter).run,
            UpkeepLoop(backend.remover, backend.pruner, retry, settings.retention_days).run,
            Publisher(settings, store, retry, fold_loop.folded).run,
            Dispatcher(settings, store).run,
            reporter.report_activity,
            *([kafka.run, reporter.report_lag] if kafka else []),
        ]
        self.app: web.Application = health_app(settings, readiness, kafka)

    async def run(self, stopping: asyncio.Event) -> None:
        """A loop that fails ends the process, which is safer than a worker that looks alive."""
        try:
            if not await self._backend.open_when_reachable(stopping):
                return
            log.info("worker started")
            tasks = [asyncio.create_task(loop(stopping)) for loop in self._loops]
            await _run_together([*tasks, asyncio.create_task(stopping.wait())])
            await self._reporter.sign_off()
        finally:
            self._store.close()


async def _run_together(tasks: list[asyncio.Task[Any]]) -> None:
    try:
        done, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if running and not any(task.exception() for task in done):
            done |= (await asyncio.wait(running, timeout=_GRACE_SECONDS))[0]
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

"""Starts a delivery loop for each destination that has something to send and no wait to sit out."""

import asyncio
import time
from collections.abc import Awaitable

import structlog

from wakeline_delivery.sender import Sender
from wakeline_schemas.settings import Settings
from wakeline_schemas.subscriptions.model import Subscription
from wakeline_service.subscriptions.matching import Matcher
from wakeline_store.changes.encryption import KeyMissingError
from wakeline_store.changes.progress import Progress, lease_name
from wakeline_store.mongo.connection import DatabaseError, describe
from wakeline_store.store import Store
from wakeline_worker.delivery_loop import DeliveryLoop
from wakeline_worker.waiting import pause

log = structlog.get_logger()

_ROUND_SECONDS = 0.5  # below the shortest pollInterval
_TIDY_SECONDS = 10
_LEASE_SECONDS = 6
_FAULT_SECONDS = 5
_GRACE_SECONDS = 5


class Dispatcher:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._sender = Sender(settings)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._known: dict[str, tuple[Subscription, Matcher]] = {}
        self._next_tidy = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        try:
            while not stopping.is_set():
                is_sound = await _contained(self._round(stopping))
                await pause(stopping, _ROUND_SECONDS if is_sound else _FAULT_SECONDS)
            if self._tasks:
                await asyncio.wait(self._tasks.values(), timeout=_GRACE_SECONDS)
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            await self._sender.close()

    async def _round(self, stopping: asyncio.Event) -> None:
        self._tasks = {name: task for name, task in self._tasks.items() if not task.done()}
        everyone = await self._store.deliveries.all()
        latest = (await self._store.changes.head()).offset if everyone else 0
        for progress in everyone:
            for destination_id in progress.positions:
                name = lease_name(progress.subscription_id, destination_id)
                if name not in self._tasks and progress.is_due(destination_id, latest):
                    self._tasks[name] = asyncio.create_task(self._try(progress, destination_id, stopping))
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            await self._tidy({progress.subscription_id: progress.revision for progress in everyone})

    async def _try(self, progress: Progress, destination_id: str, stopping: asyncio.Event) -> None:
        if not await _contained(self._deliver(progress, destination_id, stopping), progress.subscription_id):
            await pause(stopping, _FAULT_SECONDS)

    async def _deliver(self, progress: Progress, destination_id: str, stopping: asyncio.Event) -> None:
        key = progress.subscription_id
        known = self._known.get(key)
        if known is None or known[0].revision != progress.revision:
            try:
                known = await self._load(key)
            except KeyMissingError as error:
                reason = f"A worker cannot deliver. {error}"
                await self._store.deliveries.note_obstacle(key, destination_id, reason)
                raise
        if known is None:
            return
        subscription, matcher = known
        destination = next((each for each in subscription.destinations if each.id == destination_id), None)
        if destination is None:
            return
        async with self._store.leases.hold(lease_name(key, destination_id), _LEASE_SECONDS) as lease:
            if lease is None:
                return
            changes, deliveries = self._store.changes, self._store.deliveries
            loop = DeliveryLoop(changes, deliveries, self._sender, subscription, matcher, destination, lease)
            await loop.run(stopping)
        if not await self._store.deliveries.is_tracked(key):
            await self._load(key)  # deleted during the run, whose last writes must go too

    async def _load(self, subscription_id: str) -> tuple[Subscription, Matcher] | None:
        """Also finishes a save or a deletion that the API did not live to finish."""
        self._known.pop(subscription_id, None)
        subscription = await self._store.subscriptions.get(subscription_id)
        if subscription is None:
            await self._store.deliveries.forget(subscription_id)
            return None
        await self._store.deliveries.reconcile(subscription)
        known = self._known[subscription_id] = (subscription, Matcher(self._store.generations, subscription))
        return known

    async def _tidy(self, tracked: dict[str, int]) -> None:
        saved = await self._store.subscriptions.revisions()
        self._known = {key: known for key, known in self._known.items() if key in saved}
        for key in saved.keys() | tracked.keys():
            if saved.get(key) != tracked.get(key):
                await _contained(self._load(key), key)
        if saved:
            await self._store.deliveries.outcomes.forget_pruned(list(saved))


async def _contained(work: Awaitable[object], subscription_id: str | None = None) -> bool:
    """No fault of delivery ends the worker. The error's text is not logged, since it may quote a secret."""
    try:
        await work
    except Exception as error:
        reason = describe(error) if isinstance(error, DatabaseError) else type(error).__name__
        reason = str(error) if isinstance(error, KeyMissingError) else reason
        log.warning("delivery interrupted", subscription=subscription_id, reason=reason)
        return False
    return True

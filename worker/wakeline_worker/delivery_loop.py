"""Takes one destination through the change log, in order, while it holds that destination's lease."""

import asyncio
import time
from dataclasses import dataclass, field

import structlog

from wakeline_delivery.outcome import Outcome
from wakeline_delivery.sender import Sender
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.subscriptions.model import Destination, Subscription
from wakeline_service.subscriptions.matching import Matcher
from wakeline_store.changes.blocks import Entry
from wakeline_store.changes.log import ChangeLog
from wakeline_store.changes.outcomes import Failure, Source
from wakeline_store.changes.progress import NO_WAIT, Deliveries, Position, Progress
from wakeline_store.clock import now
from wakeline_store.mongo.connection import DatabaseError, Document
from wakeline_store.mongo.leases import Lease
from wakeline_worker import metrics

log = structlog.get_logger()

_SKIP_SAVE_SECONDS = 1.0  # entries that the filters drop are not worth a write each


class _StopDeliveryError(Exception):
    """The next run starts from what is stored, whichever worker takes it."""


@dataclass
class DeliveryLoop:
    """A run ends at the end of the log, at a failure, or when anybody else touches the position."""

    changes: ChangeLog
    deliveries: Deliveries
    sender: Sender
    subscription: Subscription
    matcher: Matcher
    destination: Destination
    lease: Lease
    _position: Position = field(init=False)
    _saved_at: float = 0.0

    @property
    def _ids(self) -> tuple[str, str]:
        return self.subscription.id, self.destination.id

    async def run(self, stopping: asyncio.Event) -> None:
        try:
            await self._save(0, {})  # fences off earlier holders
            passed = self._position.offset
            while entries := await self.changes.read(passed, self.subscription.batch_size):
                for number, (entry, fault) in enumerate(await self._select(entries)):
                    if stopping.is_set():
                        return
                    if number == 0:  # also learns of an edit or a deletion since the last write
                        await self._pass(entry.offset - 1)
                    await self._deliver(entry, fault)
                passed = entries[-1].offset
                if stopping.is_set():
                    break
                if time.monotonic() - self._saved_at > _SKIP_SAVE_SECONDS:
                    await self._pass(passed)
            if passed > self._position.offset:
                await self._pass(passed)
        except _StopDeliveryError:
            return

    async def _select(self, entries: list[Entry]) -> list[tuple[Entry, str | None]]:
        """The wanted entries, and those that the filters fail on with the reason."""
        try:
            return [(entry, None) for entry in await self.matcher.select(entries)]
        except (DatabaseError, WakelineError):  # no fault of the event, so it must not be passed
            raise
        except Exception as error:
            if len(entries) == 1:
                return [(entries[0], f"The filters cannot be applied to the event ({type(error).__name__}).")]
            return [selected for entry in entries for selected in await self._select([entry])]

    async def _deliver(self, entry: Entry, fault: str | None) -> None:
        if fault is None:
            outcome = await self._send(entry)
            metrics.DELIVERIES.labels("ok" if outcome.ok else "failed").inc()
            if outcome.ok:
                return await self._succeed(entry)
            if not outcome.is_unrenderable:
                return await self._fail(entry, outcome)
            fault = outcome.reason
        self._warn(entry, fault)
        await self._record_failure(entry, fault, "PUBLISHER")
        return await self._save(entry.offset, NO_WAIT)

    async def _send(self, entry: Entry) -> Outcome:
        """Hangs up as soon as the lease is in doubt, because another worker may then start sending."""
        request = asyncio.create_task(self.sender.send(self.destination, entry.body, entry.offset))
        try:
            while not request.done():
                if not (seconds := self.lease.seconds_left):
                    raise _StopDeliveryError
                await asyncio.wait([request], timeout=min(seconds, 1))
            return request.result()
        finally:
            request.cancel()

    async def _succeed(self, entry: Entry) -> None:
        await self.deliveries.outcomes.save(*self._ids, entry.offset, None)
        moment = now() // 1_000
        status = {"status": "active", "timestamp": moment, "last_successful_at": moment}
        await self._save(entry.offset, NO_WAIT | status)

    async def _fail(self, entry: Entry, outcome: Outcome) -> None:
        self._warn(entry, outcome.reason)
        if self._position.offset < entry.offset - 1:
            await self._pass(entry.offset - 1)
        moment, attempts = now() // 1_000, self._position.attempts + 1
        is_at_limit = attempts > self.subscription.retries
        status = "awaitingRetry" if outcome.is_receivers_fault else "failed"
        fields = {
            "status": "retryLimitReached" if is_at_limit else status,
            "timestamp": moment,
            "attempts": attempts,
            "next_attempt": moment + int(outcome.wait_before(attempts) * 1_000),
            "last_failed_at": moment,
            "last_failed_status_code": outcome.status_code,
            "last_failed_reason": outcome.reason,
        }
        if await self.deliveries.stay(*self._ids, self._position, fields) and is_at_limit:
            await self._record_failure(entry, outcome.reason, "SUBSCRIBER")
            if outcome.rejects_message:
                return await self._save(entry.offset, NO_WAIT)
        raise _StopDeliveryError

    async def _record_failure(self, entry: Entry, reason: str | None, source: Source) -> None:
        failure = Failure(self.destination.id, reason or "", now() // 1_000, source)
        await self.deliveries.outcomes.save(*self._ids, entry.offset, failure)

    async def _pass(self, offset: int) -> None:
        """Move over entries that the filters dropped, which ends the retries of one that they once kept."""
        was_stuck = offset > self._position.offset and self._position.attempts
        await self._save(offset, NO_WAIT | {"status": "active"} if was_stuck else {})

    async def _save(self, offset: int, fields: Document) -> None:
        progress = await self.deliveries.advance(*self._ids, self.lease.token, offset, fields)
        if progress is None or not self._may_go_on(progress, offset):
            raise _StopDeliveryError
        self._position, self._saved_at = progress.positions[self.destination.id], time.monotonic()

    def _may_go_on(self, progress: Progress, saved_offset: int) -> bool:
        position = progress.positions[self.destination.id]
        was_synced = bool(self._saved_at) and position.offset > saved_offset
        is_unedited = progress.revision == self.subscription.revision
        return is_unedited and not was_synced and progress.is_due(self.destination.id, position.offset + 1)

    def _warn(self, entry: Entry, reason: str | None) -> None:
        ids = {"subscription": self.subscription.id, "destination": self.destination.id}
        log.warning("delivery failed", **ids, offset=entry.offset, reason=reason)

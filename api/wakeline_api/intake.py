"""Takes events that arrive over HTTP, in any dialect, into the pending queue."""

import asyncio
from collections import Counter
from dataclasses import dataclass

import structlog
from aiohttp import web

from wakeline_api import metrics
from wakeline_api.auth import Principal
from wakeline_api.errors import ApiError
from wakeline_lineage.parse.confining import path_outside
from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.ids import event_id
from wakeline_schemas.problems import Failure, Problem, capped
from wakeline_store.clock import now
from wakeline_store.events.pending import PendingQueue
from wakeline_store.events.rows import Arrival

log = structlog.get_logger()

_PARSED_INLINE_BYTES = 100_000


@dataclass(frozen=True, slots=True)
class Receipt:
    id: str
    status: str
    failure: Failure | None


class Intake:
    def __init__(self, pending: PendingQueue, *, strict: bool) -> None:
        self._pending = pending
        self._parser = EventParser(strict=strict)
        # A parser's cache is not safe across threads, so large bodies get their own, one at a time.
        self._bulk_parser = EventParser(strict=strict)
        self._bulk_turn = asyncio.Lock()

    async def accept(
        self, raws: list[bytes], sender: Principal, *, fail_at_once: bool = True
    ) -> list[Receipt]:
        """Returns once every event is durable. One event outside the sender's namespaces refuses all."""
        if sum(map(len, raws)) <= _PARSED_INLINE_BYTES:
            parsed_events = _parse_all(self._parser, raws)
        else:
            async with self._bulk_turn:
                parsed_events = await asyncio.to_thread(_parse_all, self._bulk_parser, raws)
        _refuse_outside(parsed_events, sender)
        arrivals = [
            Arrival(each, sender=sender.subject, confined_to=sender.namespaces) for each in parsed_events
        ]
        statuses = await self._pending.add(arrivals, fail_at_once=fail_at_once)
        receipts = []
        for parsed in parsed_events:
            status = statuses[parsed.key]
            failure = await self._failure(parsed) if status == "failed" else None
            receipts.append(Receipt(event_id(parsed.key), status, failure))
        _report(receipts, sender.subject)
        return receipts

    async def _failure(self, parsed: ParsedEvent) -> Failure | None:
        if parsed.failure is not None:
            return parsed.failure
        # It failed under earlier settings; the duplicate gives it another try, as it would through Kafka.
        await self._pending.requeue(parsed.key)
        return None


INTAKE = web.AppKey("intake", Intake)


def _refuse_outside(parsed_events: list[ParsedEvent], sender: Principal) -> None:
    is_batch = len(parsed_events) > 1
    problems = [
        Problem(f"/{index}{path}" if is_batch else path, "is outside the sender's namespaces")
        for index, parsed in enumerate(parsed_events)
        if (path := path_outside(parsed, sender.namespaces))
    ]
    if problems:
        # Producers drop a refused event in silence, so the operator must be able to see it.
        metrics.EVENTS.labels("failed", "FORBIDDEN_NAMESPACE").inc(len(problems))
        log.warning("events refused", code="FORBIDDEN_NAMESPACE", count=len(problems), sender=sender.subject)
        own = ", ".join(sender.namespaces or ["none"])
        message = f"Nothing was stored: a namespace is outside those that the sender is confined to ({own})."
        raise ApiError(403, message, list(capped(problems)))


def _report(receipts: list[Receipt], sender: str) -> None:
    failures = [(receipt.id, receipt.failure) for receipt in receipts if receipt.failure]
    metrics.EVENTS.labels("accepted", "").inc(len(receipts) - len(failures))
    for code, count in Counter(failure.code for _, failure in failures).items():
        metrics.EVENTS.labels("failed", code).inc(count)
    for event, failure in failures:
        log.warning("event failed", event_id=event, code=failure.code, reason=failure.message, sender=sender)


def _parse_all(parser: EventParser, raws: list[bytes]) -> list[ParsedEvent]:
    moment = now()
    return [parser.parse(raw, moment) for raw in raws]

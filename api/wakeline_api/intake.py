"""Takes events that arrive over HTTP, in any dialect, into the pending queue."""

import asyncio
from collections import Counter
from dataclasses import dataclass

import structlog
from aiohttp import web

from wakeline_api import metrics
from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.ids import event_id
from wakeline_schemas.problems import Failure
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

    async def accept(self, raws: list[bytes], sender: str, *, fail_at_once: bool = True) -> list[Receipt]:
        """Returns once every event is durable."""
        if sum(map(len, raws)) <= _PARSED_INLINE_BYTES:
            parsed_events = _parse_all(self._parser, raws)
        else:
            async with self._bulk_turn:
                parsed_events = await asyncio.to_thread(_parse_all, self._bulk_parser, raws)
        arrivals = [Arrival(parsed, sender=sender) for parsed in parsed_events]
        statuses = await self._pending.add(arrivals, fail_at_once=fail_at_once)
        receipts = []
        for parsed in parsed_events:
            status = statuses[parsed.key]
            failure = await self._failure(parsed) if status == "failed" else None
            receipts.append(Receipt(event_id(parsed.key), status, failure))
        _report(receipts, sender)
        return receipts

    async def _failure(self, parsed: ParsedEvent) -> Failure | None:
        if parsed.failure is not None:
            return parsed.failure
        # It failed under earlier settings; the duplicate gives it another try, as it would through Kafka.
        await self._pending.requeue(parsed.key)
        return None


INTAKE = web.AppKey("intake", Intake)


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

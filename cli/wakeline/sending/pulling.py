"""Copies pages from a source to a sender, and moves the checkpoint behind what was acknowledged."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from cachetools import FIFOCache
from msgspec.structs import replace

from wakeline.sending.delivery import Delivery, Sender, deliver_by, open_sender
from wakeline_schemas.settings import Settings
from wakeline_schemas.times import SECOND, format_time
from wakeline_tools.progress import progress_bar
from wakeline_tools.pulling.checkpoint import Checkpoint, Identity, Position
from wakeline_tools.pulling.retrying import SourceUnavailableError, note_wait
from wakeline_tools.pulling.source import Source, Span
from wakeline_tools.terminal import print_note

# Forgetting an event only costs sending it again.
_REMEMBERED_EVENTS = 200_000


@dataclass(frozen=True)
class Plan:
    span: Span
    follow: bool
    overlap_seconds: int
    interval_seconds: int
    checkpoint: Path | None
    restart: bool
    http: bool


async def pull(
    name: str,
    opening: AbstractAsyncContextManager[Source],
    plan: Plan,
    settings: Settings,
    report: Callable[[Delivery], None],
) -> Delivery:
    """Reports each round that sent something. With `plan.follow` it never returns."""
    async with opening as source, open_sender(settings, http=plan.http) as sender:
        checkpoint = Checkpoint(
            {"source": name, **source.identity, **_scope(plan, settings)}, plan.checkpoint
        )
        copier = _Copier(source, sender, plan, checkpoint)
        unlisted = 0
        while True:
            delivery, pause = Delivery(sender.destination), float(plan.interval_seconds)
            try:
                await copier.copy_round(delivery)
            except SourceUnavailableError as error:
                if not plan.follow:
                    raise
                pause = max(pause, error.wait_seconds)
                note_wait(error, pause)
            if delivery.sent or delivery.refused or delivery.unlisted > unlisted or not plan.follow:
                report(delivery)
            unlisted = delivery.unlisted
            if not plan.follow:
                return delivery
            await asyncio.sleep(pause)


def _scope(plan: Plan, settings: Settings) -> Identity:
    # Both ways in, so that --http can take over from Kafka at the same place.
    kafka = f"{settings.kafka_bootstrap}/{settings.kafka_topics[0]}" if settings.kafka_bootstrap else None
    return {
        "from": format_time(plan.span.start),
        "to": "follow" if plan.follow else format_time(plan.span.end),
        "destination": settings.url.rpartition("@")[2].rstrip("/"),
        "topic": kafka,
    }


class _Copier:
    def __init__(self, source: Source, sender: Sender, plan: Plan, checkpoint: Checkpoint) -> None:
        self._source = source
        self._sender = sender
        self._plan = plan
        self._checkpoint = checkpoint
        self._known: FIFOCache[str, None] = FIFOCache(_REMEMBERED_EVENTS)
        self._has_refusals = False
        self._position = checkpoint.load(restart=plan.restart)
        if self._position.cursor or self._position.caught_up_to:
            print_note(f"Resuming from {checkpoint.path}.")

    async def copy_round(self, delivery: Delivery) -> None:
        # Noted before reading, so that the next round covers what happens during this one.
        began = self._position.round_began or int(time.time()) * SECOND
        self._move_to(replace(self._position, round_began=began))
        span = self._span()
        with progress_bar("Pulling", await self._source.count(span)) as advance:
            async for page in self._source.pages(span, self._position.cursor, self._known):
                if page.events:
                    await self._deliver(page.events, delivery)
                if page.cursor:
                    self._move_to(replace(self._position, cursor=page.cursor))
                delivery.unlisted += page.unlisted
                advance(len(page.events) + page.skipped)
        if self._plan.follow:
            self._move_to(Position(caught_up_to=began))
        elif not self._has_refusals:
            self._checkpoint.remove()

    def _span(self) -> Span:
        start, end = self._plan.span
        if (caught_up_to := self._position.caught_up_to) is not None:
            start = max(start, caught_up_to - self._plan.overlap_seconds * SECOND)
        return Span(start, end)

    async def _deliver(self, events: dict[str, bytes], delivery: Delivery) -> None:
        await deliver_by(self._sender, events.values(), delivery, keep_ids=False)
        if delivery.refused and not self._has_refusals:
            self._has_refusals = True
            print_note("The checkpoint stays before that event, so the next pull tries it again.")
        self._known.update(dict.fromkeys(events))

    def _move_to(self, position: Position) -> None:
        self._position = position
        if not self._has_refusals:
            self._checkpoint.save(position)

"""Reads the events that Marquez has stored."""

from collections.abc import AsyncIterator

import msgspec

from wakeline_schemas.times import format_time
from wakeline_tools.pulling.source import Span
from wakeline_tools.pulling.windows import WindowedSource


class _Reply(msgspec.Struct, rename="camel"):
    events: list[msgspec.Raw]
    total_count: float


class Marquez(WindowedSource):
    path = "api/v1/events/lineage"
    pages_per_window = 1

    async def count(self, span: Span) -> int:
        return int((await self._get(span, 1)).total_count)

    async def _read(self, window: Span, expected: int) -> AsyncIterator[list[bytes]]:
        """In one request: Marquez sorts by time alone, so an offset can skip events of the same instant."""
        limit = expected + 1
        while len((reply := await self._get(window, limit)).events) >= limit:
            limit *= 2
        # A gateway may cap the limit. The total counts job and dataset events, which are never listed.
        offset = 0
        previous = None
        while (events := [bytes(event) for event in reply.events]) and events != previous:
            yield events
            offset += len(events)
            if offset >= reply.total_count:
                return
            previous, reply = events, await self._get(window, limit, offset)
        self._unlisted[window] = max(int(reply.total_count) - offset, 0)

    async def _get(self, span: Span, limit: int, offset: int = 0) -> _Reply:
        bounds = {"after": format_time(span.start), "before": format_time(span.end)}
        return await self._endpoint.get(
            {**bounds, "sortDirection": "asc", "limit": limit, "offset": offset}, _Reply
        )

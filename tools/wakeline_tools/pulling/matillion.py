"""Reads Matillion's lineage API."""

from collections.abc import AsyncIterator
from itertools import count

import msgspec

from wakeline_schemas.times import format_time
from wakeline_tools.pulling.retrying import SourceUnavailableError
from wakeline_tools.pulling.source import Span
from wakeline_tools.pulling.windows import WindowedSource

_MOST_WALKS = 10


class _Result(msgspec.Struct):
    event: msgspec.Raw


class _Reply(msgspec.Struct):
    total: int
    results: list[_Result]


class Matillion(WindowedSource):
    path = "v1/lineage/events"
    pages_per_window = 10

    async def count(self, span: Span) -> int:
        return (await self._get(span, 0, 1)).total

    async def _read(self, window: Span, expected: int) -> AsyncIterator[list[bytes]]:
        """Walks the pages until a walk meets as many distinct events as a steady total, or nothing new."""
        seen: set[int] = set()
        for _ in range(_MOST_WALKS):
            totals: set[int] = set()
            met: set[int] = set()
            listed = 0
            for page in count():
                reply = await self._get(window, page, self._page_size)
                events = [bytes(result.event) for result in reply.results]
                yield events
                totals.add(reply.total)
                met.update(map(hash, events))
                listed += len(events)
                if not events or listed >= reply.total:
                    break
            # Equal events can be listed twice, so the count alone may never be reached.
            if totals == {len(met)} or (totals == {listed} and met <= seen):
                return
            seen |= met
        raise SourceUnavailableError(
            f"The pages of {self._endpoint.url} from {format_time(window.start)} keep changing, "
            "or do not add up to their total."
        )

    async def _get(self, span: Span, page: int, size: int) -> _Reply:
        bounds = {"generatedFrom": format_time(span.start), "generatedBefore": format_time(span.end)}
        return await self._endpoint.get({**bounds, "page": page, "size": size}, _Reply)

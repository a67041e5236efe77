"""Reads Matillion's lineage API."""

import time
from collections.abc import AsyncIterator
from itertools import count

import msgspec

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.times import SECOND, format_time
from wakeline_tools.pulling.endpoint import RefusedRequestError
from wakeline_tools.pulling.retrying import SourceUnavailableError
from wakeline_tools.pulling.source import Span
from wakeline_tools.pulling.windows import WindowedSource

_MOST_WALKS = 10
_DAY = 86_400 * SECOND
_LONGEST_RANGE = 31 * _DAY
# 2020-01-01, before OpenLineage existed. It stands in for 1970, which would cost 600 more requests.
_EARLIEST = 1_577_836_800 * SECOND
_ALL_TIME = Span(0, 253_370_764_800 * SECOND)


class _Result(msgspec.Struct):
    event: msgspec.Raw


class _Reply(msgspec.Struct):
    total: int
    results: list[_Result]


class Matillion(WindowedSource):
    path = "v1/lineage/events"
    pages_per_window = 10

    # Learnt from a refusal, because another wakeline takes any range, with events of any date.
    _limits_range = False
    _route_exists = False

    async def count(self, span: Span) -> int:
        try:
            return sum([(await self._get(part, 0, 1)).total for part in self._parts(span)])
        except RefusedRequestError as error:
            if error.status != 400 or self._limits_range or span.end - span.start <= _LONGEST_RANGE:
                raise
        self._limits_range = self._route_exists = True
        return await self.count(span)

    def _parts(self, span: Span) -> list[Span]:
        if not self._limits_range or span.end - span.start <= _LONGEST_RANGE:
            return [span]
        # Matillion stamps its own events, so none lies in the future.
        end = min(span.end, int(time.time()) * SECOND + _DAY)
        starts = range(span.start or (_EARLIEST if end > _EARLIEST else 0), end, _LONGEST_RANGE)
        return [Span(start, min(start + _LONGEST_RANGE, end)) for start in starts]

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
        try:
            reply = await self._request(span, page, size)
        except RefusedRequestError as error:
            if error.status != 404:
                raise
            if not self._route_exists:
                await self._check_route()
            reply = _Reply(0, [])
        self._route_exists = True
        return reply

    async def _check_route(self) -> None:
        """A 404 means an empty range or a wrong URL. Asked for all time, the real route lists or objects."""
        try:
            await self._request(_ALL_TIME, 0, 1)
        except RefusedRequestError as error:
            if error.status != 400:
                raise WakelineError(
                    f"{self._endpoint.url} answered {error.status} for every range. Check --url; "
                    "if it is right, the source has no events at all."
                ) from None

    async def _request(self, span: Span, page: int, size: int) -> _Reply:
        bounds = {"generatedFrom": format_time(span.start), "generatedBefore": format_time(span.end)}
        return await self._endpoint.get({**bounds, "page": page, "size": size}, _Reply)

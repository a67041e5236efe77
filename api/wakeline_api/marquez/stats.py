"""Counts over the last day or week."""

from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.namespaces import all_sources
from wakeline_api.marquez.paths import API
from wakeline_api.routing import Route
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.queries import Query
from wakeline_schemas.times import HOUR, SECOND, format_time, start_of
from wakeline_service.answers.inventory.reading import Reading
from wakeline_store.clock import now
from wakeline_store.events.run_events import count_by_type
from wakeline_store.graph.asset_lists import AssetLists

_STATS = f"{API}/stats"
_TEXT = "text/plain"
_ASSET_TYPES: dict[str, AssetType] = {f"{_STATS}/jobs": "job", f"{_STATS}/datasets": "dataset"}

_zones = cache(available_timezones)


class StatsQuery(Query):
    period: str | None = Field(None, description="Required: `DAY` or `WEEK`.")
    timezone: str | None = Field(None, description="Required for `WEEK`, such as `Europe/Paris`.")


class MarquezInterval(TypedDict):
    startInterval: str
    endInterval: str


class MarquezCount(MarquezInterval):
    count: int


class MarquezEventCounts(MarquezInterval):
    start: int
    complete: int
    fail: int
    abort: int


class _Buckets(NamedTuple):
    bounds: list[int]
    intervals: list[MarquezInterval]


@Route("GET", f"{_STATS}/lineage-events", "browse", list[MarquezEventCounts], errors_also_as=_TEXT)
@answering
async def count_events(
    _request: web.Request, reading: Reading, query: StatsQuery
) -> list[MarquezEventCounts] | web.Response:
    """The processed run events of each hour or day, by their `eventTime`."""
    if isinstance(buckets := _buckets(query), web.Response):
        return buckets
    counts = await count_by_type(reading.generation, buckets.bounds)
    return [
        {**interval, "start": n["START"], "complete": n["COMPLETE"], "fail": n["FAIL"], "abort": n["ABORT"]}
        for interval, n in zip(buckets.intervals, counts, strict=True)
    ]


@Route("GET", [*_ASSET_TYPES, f"{_STATS}/sources"], "browse", list[MarquezCount], errors_also_as=_TEXT)
@answering
async def count_things(
    request: web.Request, reading: Reading, query: StatsQuery
) -> list[MarquezCount] | web.Response:
    """How many there were by the end of each hour or day."""
    if isinstance(buckets := _buckets(query), web.Response):
        return buckets
    ends = buckets.bounds[1:]
    if asset_type := _ASSET_TYPES.get(request.path.removesuffix("/")):
        counts = await AssetLists(reading.generation).count_first_seen(asset_type, ends)
    else:
        sources = (await all_sources(reading)).values()
        counts = [sum(each.first < start_of(end) for each in sources) for end in ends]
    return [{**interval, "count": n} for interval, n in zip(buckets.intervals, counts, strict=True)]


def _buckets(query: StatsQuery) -> _Buckets | web.Response:
    period = (query.period or "").upper()
    if period == "DAY":
        bounds = [(now() // HOUR + hours) * HOUR for hours in range(-23, 2)]
        return _labelled(bounds, [*map(format_time, bounds)])
    if period != "WEEK":
        return web.Response(status=400, text="period must be DAY or WEEK.")
    if query.timezone not in _zones():
        return web.Response(status=400, text="A WEEK needs a timezone, such as Europe/Paris.")
    zone = ZoneInfo(query.timezone)
    today = datetime.fromtimestamp(now() / SECOND, UTC).astimezone(zone).date()
    days = [today + timedelta(each) for each in range(-6, 2)]
    bounds = [int(datetime.combine(day, time(), zone).timestamp()) * SECOND for day in days]
    return _labelled(bounds, [f"{day}T00:00:00Z" for day in days])  # Marquez prints local midnight so


def _labelled(bounds: list[int], labels: list[str]) -> _Buckets:
    return _Buckets(bounds, [{"startInterval": start, "endInterval": end} for start, end in pairwise(labels)])

"""The list of run events."""

import asyncio
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from wakeline_api.marquez.parameters import Paged, Time, one_of
from wakeline_api.marquez.paths import API
from wakeline_api.payloads import payload_of
from wakeline_api.routing import STORE, Route
from wakeline_api.streaming import stream_list
from wakeline_schemas.times import parse_bound
from wakeline_store.events.run_events import run_events_within
from wakeline_store.mongo.window import Window

_DEFAULT_END = parse_bound("2030-01-01")


class EventsQuery(Paged):
    after: Time | None = Field(None, description="Inclusive; by default 1970.")
    before: Time | None = Field(None, description="Exclusive; by default 2030.")
    sort_direction: Annotated[str, one_of("ASC", "DESC")] = "DESC"


class MarquezEvents(TypedDict):
    events: list[Any]
    totalCount: int


@Route("GET", f"{API}/events/lineage", "read", MarquezEvents)
async def list_events(request: web.Request, query: EventsQuery) -> web.StreamResponse:
    """The processed run events, by `eventTime`, as they were sent."""
    events = request.app[STORE].events
    selection = run_events_within(
        Window(query.after or 0, _DEFAULT_END if query.before is None else query.before)
    )
    page, total = await asyncio.gather(
        events.page(
            selection, ascending=query.sort_direction == "ASC", limit=query.limit, offset=query.offset
        )
        if query.limit
        else asyncio.sleep(0, []),
        events.count(selection),
    )
    payloads = (payload_of(event) async for event in events.each_with_payload(page))
    return await stream_list(request, {"totalCount": total}, "events", payloads)

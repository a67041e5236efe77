"""Matillion's list of events."""

import asyncio
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field, ValidationInfo, field_validator
from typing_extensions import TypedDict

from wakeline_api.payloads import payload_of
from wakeline_api.routing import STORE, Route
from wakeline_api.streaming import stream_list
from wakeline_schemas.ids import event_id
from wakeline_schemas.queries import Bound, EventFilter, Query, integer_from

# Matillion's base URL ends in /dpc, which a client may or may not keep.
PATHS = ("/v1/lineage/events", "/dpc/v1/lineage/events")


class MatillionQuery(Query):
    generated_from: Bound = Field(description="Inclusive lower bound of `eventTime`.")
    generated_before: Bound = Field(description="Exclusive upper bound of `eventTime`.")
    page: Annotated[int, integer_from(0, 2**31 - 1)]
    size: Annotated[int, integer_from(1, 100)] = 100

    # On the field, not the model, so that it is reported beside the faults of other parameters.
    @field_validator("generated_before")
    @classmethod
    def _bounds_are_in_order(cls, end: int, info: ValidationInfo) -> int:
        if "generated_from" in info.data and end <= info.data["generated_from"]:
            raise ValueError("must be later than generatedFrom")
        return end


class MatillionResult(TypedDict):
    id: str
    event: Any


class MatillionPage(TypedDict):
    page: int
    size: int
    total: int
    results: list[MatillionResult]


@Route("GET", PATHS, "read", MatillionPage)
async def list_events(request: web.Request, query: MatillionQuery) -> web.StreamResponse:
    """A page of the processed events in a time range, oldest first, as they were sent."""
    store = request.app[STORE]
    wanted = EventFilter().model_copy(
        update={"start": query.generated_from, "end": query.generated_before, "status": "processed"}
    )
    selection = await store.events.select(wanted, await store.generations.active())
    page, total = await asyncio.gather(
        store.events.page(selection, ascending=True, limit=query.size, offset=query.page * query.size),
        store.events.count(selection),
    )
    results = (
        MatillionResult(id=event_id(event.key).removeprefix("evt-"), event=payload_of(event))
        async for event in store.events.each_with_payload(page)
    )
    fields = {"page": query.page, "size": query.size, "total": total}
    return await stream_list(request, fields, "results", results)

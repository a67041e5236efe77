"""ListLineageEvents, GetLineageEvent and PostLineageEvent."""

import re
from typing import Annotated, Literal, Self

from aiohttp import web
from pydantic import Field, model_validator

from wakeline_api.datazone import records
from wakeline_api.datazone.errors import request_id_header
from wakeline_api.datazone.records import STATUSES, DataZonePage, DataZoneReceipt, ProcessingStatus
from wakeline_api.errors import ApiError, invalid, or_not_found
from wakeline_api.inputs import position_in, read_body, read_query
from wakeline_api.intake import INTAKE
from wakeline_api.routing import PRINCIPAL, SETTINGS, STORE, Route, json_reply
from wakeline_api.streaming import stream_list
from wakeline_schemas.ids import datazone_id, parse_datazone_id, parse_event_id
from wakeline_schemas.openlineage import Event
from wakeline_schemas.problems import Problem
from wakeline_schemas.queries import Bound, EventFilter, Query, check_order, integer_from
from wakeline_schemas.times import order_of
from wakeline_store.clock import now
from wakeline_store.events.cursors import make_cursor

PREFIX = "/v2/domains"
MAX_BODY_BYTES = 300_000

_EVENTS = f"{PREFIX}/{{domainIdentifier}}/lineage/events"
_CLIENT_TOKEN = re.compile(r"[!-~]{1,128}")
_NEVER_EMPTY = ("maxResults", "processingStatus", "sortOrder", "nextToken")


class DataZoneQuery(Query):
    max_results: Annotated[int, integer_from(1, 50)] = 50
    timestamp_after: Bound | None = Field(None, description="Inclusive lower bound of `eventTime`.")
    timestamp_before: Bound | None = Field(None, description="Exclusive upper bound of `eventTime`.")
    processing_status: ProcessingStatus | None = None
    sort_order: Literal["ASCENDING", "DESCENDING"] = "DESCENDING"
    next_token: str | None = None

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        check_order("timestampAfter", self.timestamp_after, "timestampBefore", self.timestamp_before)
        return self

    @property
    def filters_and_order(self) -> object:
        return self.model_dump(exclude={"max_results", "next_token"})


@Route("GET", _EVENTS, "read", DataZonePage, query=DataZoneQuery)
async def list_events(request: web.Request) -> web.StreamResponse:
    """ListLineageEvents: a page of summaries, by `eventTime`."""
    domain, store, moment = _domain(request), request.app[STORE], now()
    if empty := [
        Problem(name, "must not be empty") for name in _NEVER_EMPTY if request.query.get(name) == ""
    ]:
        raise invalid(empty)
    query = read_query(request, DataZoneQuery)
    after = position_in(query.next_token, query.filters_and_order, "nextToken")
    status, is_held = STATUSES[query.processing_status] if query.processing_status else (None, None)
    wanted = EventFilter().model_copy(
        update={"start": query.timestamp_after, "end": query.timestamp_before, "status": status}
    )
    selection = await store.events.select(wanted, await store.generations.active())
    if is_held is not None:
        selection = selection.held_at(moment, is_held=is_held)
    found = await store.events.page(
        selection, ascending=query.sort_order == "ASCENDING", limit=query.max_results + 1, after=after
    )
    page, fields = found[: query.max_results], {}
    if len(found) > len(page):
        fields["nextToken"] = make_cursor(order_of(page[-1].time, page[-1].key), query.filters_and_order)
    items = (records.item_of(event, domain, moment) async for event in store.events.each_with_payload(page))
    return await stream_list(request, fields, "items", items, request_id_header())


@Route("GET", f"{_EVENTS}/{{identifier}}", "read")
async def get_event(request: web.Request) -> web.Response:
    """GetLineageEvent: the event's exact bytes, with its status and times in the headers."""
    domain = _domain(request)
    if (short_key := parse_datazone_id(request.match_info["identifier"])) is None:
        raise invalid([Problem("identifier", "must be 14 lower-case letters or digits")])
    event = or_not_found(await request.app[STORE].events.get_by_short_key(short_key), "event")
    headers = records.headers_of(event, domain, now()) | request_id_header()
    return web.Response(body=event.raw, headers=headers, content_type="application/octet-stream")


@Route("POST", _EVENTS, "write", DataZoneReceipt, body=Event)
async def post_event(request: web.Request) -> web.Response:
    """PostLineageEvent: store one event durably. An invalid one becomes `FAILED` later."""
    domain = _domain(request)
    if not all(map(_CLIENT_TOKEN.fullmatch, request.headers.getall("Client-Token", ()))):
        raise invalid([Problem("Client-Token", "must be 1 to 128 characters from ! to ~")], "header")
    if not (body := await read_body(request, MAX_BODY_BYTES)):
        raise ApiError(400, "The body is empty. Send one OpenLineage event.")
    [receipt] = await request.app[INTAKE].accept([body], request[PRINCIPAL], fail_at_once=False)
    key = parse_event_id(receipt.id)
    assert key is not None
    return json_reply(DataZoneReceipt(id=datazone_id(key), domainId=domain), headers=request_id_header())


def _domain(request: web.Request) -> str:
    domain = request.app[SETTINGS].datazone_domain
    if request.match_info["domainIdentifier"] != domain:
        raise ApiError(404, f"No domain has this id. This server's domain is {domain}.")
    return domain

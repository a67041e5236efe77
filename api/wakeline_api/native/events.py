"""The stored events."""

import asyncio
from typing import cast

from aiohttp import web
from pydantic import BaseModel, Field

from wakeline_api.errors import or_not_found
from wakeline_api.inputs import position_in
from wakeline_api.native.paths import PREFIX, event_key_in
from wakeline_api.payloads import payload_of
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_api.withholding import only_browses
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.event_selection import EventListQuery
from wakeline_schemas.ids import event_id, parse_event_id, public_id
from wakeline_schemas.openlineage import EventType
from wakeline_schemas.records import Attempt, EventDetail, EventPage, EventRecord, EventStatuses, Origin
from wakeline_schemas.times import format_optional_time, format_time, order_of
from wakeline_store.events.cursors import make_cursor
from wakeline_store.events.rows import ReplayAttempt, StoredEvent
from wakeline_store.events.selecting import select_events
from wakeline_store.graph.generation import Generation


class StatusRequest(BaseModel, extra="forbid"):
    ids: list[str] = Field(max_length=1_000)


@Route("GET", f"{PREFIX}/events", "browse", EventPage)
async def list_events(request: web.Request, query: EventListQuery) -> web.Response:
    """A filtered page of events, by `eventTime`."""
    store = request.app[STORE]
    bound_to = query.model_dump(exclude={"offset", "limit", "count", "cursor"}, exclude_none=True)
    after = position_in(query.cursor, bound_to, "cursor")
    generation = await store.generations.active()
    selection = await select_events(store.events, query, generation)
    found, total = await asyncio.gather(
        store.events.page(
            selection, ascending=query.order == "asc", limit=query.limit + 1, offset=query.offset, after=after
        ),
        store.events.count(selection) if query.count else asyncio.sleep(0),
    )
    page = found[: query.limit]
    cursor = make_cursor(order_of(page[-1].time, page[-1].key), bound_to) if len(found) > len(page) else None
    records = await event_records(page, generation)
    return json_reply(
        EventPage(total=total, offset=query.offset, limit=query.limit, nextCursor=cursor, events=records)
    )


@Route("GET", f"{PREFIX}/events/{{id}}", "browse", EventDetail)
async def get_event(request: web.Request) -> web.Response:
    """One event, with its payload if the token has the scope `read`."""
    event, generation = await load_event(request)
    [record] = await event_records([event], generation)
    return json_reply(record if only_browses(request) else {**record, "payload": payload_of(event)})


@Route("GET", f"{PREFIX}/events/{{id}}/raw", "read")
async def get_raw_event(request: web.Request) -> web.Response:
    """The exact bytes of the first copy received."""
    event, _ = await load_event(request)
    return web.Response(body=event.raw, content_type="application/octet-stream")


@Route("POST", f"{PREFIX}/events/statuses", "browse", EventStatuses)
async def get_statuses(request: web.Request, body: StatusRequest) -> web.Response:
    """The status of up to 1,000 events. Unknown ids are left out."""
    statuses = await request.app[STORE].events.statuses([key for key in map(parse_event_id, body.ids) if key])
    return json_reply(EventStatuses(statuses={event_id(key): status for key, status in statuses.items()}))


async def event_records(events: list[StoredEvent], generation: Generation) -> list[EventRecord]:
    structures = await generation.structures.load(event.structure for event in events if event.structure)
    return [_record(event, structures.get(event.structure or b"")) for event in events]


async def load_event(request: web.Request) -> tuple[StoredEvent, Generation]:
    store = request.app[STORE]
    generation = await store.generations.active()
    return or_not_found(await store.events.get(event_key_in(request), generation.number), "event"), generation


def _record(event: StoredEvent, structure: EventStructure | None) -> EventRecord:
    header = event.header
    record = EventRecord(
        id=event_id(event.key),
        eventType=cast(EventType | None, header.event_type),
        eventTime=format_optional_time(header.event_time),
        producer=header.producer,
        runId=header.written_run_id,
        jobNamespace=header.job_namespace,
        jobName=header.job_name,
        status=event.status,
        assetsCreated=[public_id("asset", key) for key in sorted(structure.assets)] if structure else [],
        relationsCreated=[public_id("relation", key) for key in sorted(structure.edges)] if structure else [],
        createdAt=format_time(event.created_at),
        processedAt=format_optional_time(event.processed_at),
        createdBy=event.sender,
    )
    if event.origin:
        record["origin"] = cast(Origin, event.origin)
    if failure := event.failure:
        record["error"] = {
            "code": failure.code,
            "message": failure.message,
            "validationErrors": [{"path": path, "message": message} for path, message in failure.faults],
        }
    if event.warnings:
        record["warnings"] = [{"path": path, "message": message} for path, message in event.warnings]
    _add_resolution(record, event)
    return record


def _add_resolution(record: EventRecord, event: StoredEvent) -> None:
    if event.resolved is not None:
        record["resolved"] = event.resolved
    if event.resolved_by:
        record["resolvedBy"] = event_id(event.resolved_by)
    if event.replay_of:
        record["replayOf"] = event_id(event.replay_of)
    if dismissed := event.dismissed:
        record["dismissed"] = {"at": format_time(dismissed.at), "by": dismissed.by}
    if event.attempts:
        record["attempts"] = [_attempt(stored) for stored in event.attempts]


def _attempt(stored: ReplayAttempt) -> Attempt:
    replay = public_id("replay", stored.replay)
    attempt = Attempt(at=format_time(stored.at), by=stored.by, result=stored.result, replayId=replay)
    if stored.error_code:
        attempt["errorCode"] = stored.error_code
    if stored.corrected:
        attempt["correctedId"] = event_id(stored.corrected)
    return attempt

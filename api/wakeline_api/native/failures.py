"""What failed and why, and dismissing what will not be fixed."""

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.inputs import read_model
from wakeline_api.native.events import event_records, load_event
from wakeline_api.native.paths import PREFIX, event_key_in
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import PRINCIPAL, STORE, Route, json_reply
from wakeline_schemas.ids import event_id
from wakeline_schemas.records import EventRecord
from wakeline_schemas.replays import (
    CauseRecord,
    Dismissed,
    DismissRequest,
    FailurePage,
    FailureQuery,
    NoOptions,
)
from wakeline_schemas.times import format_time
from wakeline_store.events.selecting import select_events


@Route("GET", f"{PREFIX}/failures", "browse", FailurePage)
async def list_failures(request: web.Request, query: FailureQuery) -> web.Response:
    """Unresolved failures by cause, the most frequent first."""
    causes = await request.app[STORE].failures.causes(query)
    records = [
        CauseRecord(
            errorCode=cause.code,
            path=cause.path,
            producer=cause.producer,
            message=cause.message,
            count=cause.count,
            firstSeen=format_time(cause.first),
            lastSeen=format_time(cause.last),
            sampleIds=[event_id(key) for key in cause.samples],
        )
        for cause in causes.page
    ]
    return json_reply(FailurePage(**page_of(query, causes.total), unresolved=causes.events, failures=records))


@Route("POST", f"{PREFIX}/events/{{id}}/dismiss", "admin", EventRecord)
async def dismiss_event(request: web.Request) -> web.Response:
    """Stop counting a failure. The event stays, and can still be replayed."""
    await read_model(request, NoOptions)
    await request.app[STORE].failures.dismiss(event_key_in(request), request[PRINCIPAL].subject)
    event, generation = await load_event(request)
    if event.status != "failed":
        raise ApiError(409, f"This event is {event.status}, and only a failed one can be dismissed.")
    [record] = await event_records([event], generation)
    return json_reply(record)


@Route("POST", f"{PREFIX}/failures/dismiss", "admin", Dismissed)
async def dismiss_failures(request: web.Request, body: DismissRequest) -> web.Response:
    """Dismiss every unresolved failure that matches a filter."""
    store = request.app[STORE]
    selection = await select_events(store.events, body.filter, await store.generations.active())
    count = await store.failures.dismiss_all(selection, request[PRINCIPAL].subject)
    return json_reply(Dismissed(dismissed=count))

"""The events that were sent, and those that could not be."""

from aiohttp import web

from wakeline_api.inputs import read_query
from wakeline_api.openmetadata.paths import BY_SPELLED_ID, SUBSCRIPTIONS, by_name_or_id, subscription_in
from wakeline_api.openmetadata.queries import FailedEventQuery, PageQuery, TypedEventQuery
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_api.withholding import delivery_reason_for
from wakeline_schemas.changes.models import ChangeEvent
from wakeline_schemas.jsontext import Verbatim
from wakeline_schemas.subscriptions.model import Json, Subscription
from wakeline_schemas.subscriptions.replies import FailedEvent, PagingInfo, TypedEventPage
from wakeline_store.changes.outcomes import Record


@Route("GET", by_name_or_id("/failedEvents"), "browse", list[FailedEvent], query=FailedEventQuery)
async def list_failed(request: web.Request) -> web.Response:
    """List a subscription's failed events, the newest first."""
    subscription = await subscription_in(request)
    return await _failures(request, subscription["id"], read_query(request, FailedEventQuery))


@Route("GET", SUBSCRIPTIONS + "/listAllFailedEvents", "browse", list[FailedEvent])
async def list_all_failed(request: web.Request, query: FailedEventQuery) -> web.Response:
    """List the failed events of all subscriptions, the newest first."""
    return await _failures(request, None, query)


@Route("GET", by_name_or_id("/listSuccessfullySentChangeEvents"), "browse", list[ChangeEvent])
async def list_successful(request: web.Request, query: PageQuery) -> web.Response:
    """List the events that a subscription has sent, the newest first."""
    outcomes = request.app[STORE].deliveries.outcomes
    key, current = await _id_and_offset(request)
    records = await outcomes.records(key, current, "successful", query.limit, query.pagination_offset)
    return json_reply([_rendered(request, record) for record in records])


@Route("GET", BY_SPELLED_ID + "/listEvents", "browse", TypedEventPage)
async def list_events(request: web.Request, query: TypedEventQuery) -> web.Response:
    """List a subscription's failed and successful events, the newest first."""
    outcomes = request.app[STORE].deliveries.outcomes
    key, current = await _id_and_offset(request)
    events = [
        {
            "status": "failed" if record.failure else "successful",
            "data": [_rendered(request, record)],
            "timestamp": record.entry.timestamp_ms,
        }
        for record in await outcomes.records(key, current, query.status, query.limit, query.pagination_offset)
    ]
    total = await outcomes.count_records(key, current, query.status)
    paging = PagingInfo(total=total, offset=query.pagination_offset, limit=query.limit)
    return json_reply({"data": events, "paging": paging})


async def _failures(request: web.Request, key: str | None, query: FailedEventQuery) -> web.Response:
    outcomes = request.app[STORE].deliveries.outcomes
    records = await outcomes.failures(key, query.source, query.limit, query.pagination_offset)
    return json_reply([_rendered(request, record) for record in records])


async def _id_and_offset(request: web.Request) -> tuple[str, int]:
    subscription = Subscription.from_json(await subscription_in(request))
    return subscription.id, (await request.app[STORE].deliveries.reconcile(subscription)).current_offset


def _rendered(request: web.Request, record: Record) -> Json | Verbatim:
    event, failure = Verbatim(record.entry.body), record.failure
    if failure is None:
        return event
    return {
        "failingSubscriptionId": failure.destination_id,
        "changeEvent": event,
        "reason": delivery_reason_for(request, failure.reason),
        "timestamp": failure.timestamp,
        "source": failure.source,
    }

"""How far a subscription has come, and skipping what it has left."""

from aiohttp import web

from wakeline_api.openmetadata.paths import BY_ID, BY_NAME, by_name_or_id, subscription_in
from wakeline_api.openmetadata.queries import DiagnosticQuery
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_schemas.jsontext import Verbatim
from wakeline_schemas.subscriptions import replies
from wakeline_schemas.subscriptions.model import Json, Subscription
from wakeline_service.subscriptions.backlog import Backlog
from wakeline_store.clock import now


@Route("GET", BY_ID + "/processedEvents", "browse", bool)
async def has_processed_all(request: web.Request) -> web.Response:
    """Tell whether the subscription is at the end of the change log."""
    backlog, _ = await _backlog_and_start(request)
    return json_reply(backlog.current == backlog.latest)


@Route("GET", by_name_or_id("/eventsRecord"), "browse", replies.EventsRecord)
async def count_events(request: web.Request) -> web.Response:
    """Count the matching events that are pending, successful and failed."""
    backlog, _ = await _backlog_and_start(request)
    outcomes = request.app[STORE].deliveries.outcomes
    pending, _ = await backlog.relevant(
        without=await outcomes.failed_offsets(backlog.subscription.id, backlog.current)
    )
    counts = {"pendingEventsCount": pending} | await _finished_counts(request, backlog)
    return json_reply({"totalEventsCount": sum(counts.values())} | counts)


@Route("GET", by_name_or_id("/diagnosticInfo"), "browse", replies.EventSubscriptionDiagnosticInfo)
async def diagnose(request: web.Request, query: DiagnosticQuery) -> web.Response:
    """Get a subscription's offsets and counts, and the events that it has yet to pass."""
    backlog, starting = await _backlog_and_start(request)
    limit = 0 if query.list_count_only else query.limit
    count, relevant = await backlog.relevant(limit, query.pagination_offset)
    reply: Json = {
        "latestOffset": backlog.latest,
        "currentOffset": backlog.current,
        "startingOffset": starting,
        "hasProcessedAllEvents": backlog.current == backlog.latest,
        **await _finished_counts(request, backlog),
        "totalUnprocessedEventsCount": backlog.latest - backlog.current,
        "relevantUnprocessedEventsCount": count,
    }
    if not query.list_count_only:
        everything = await backlog.everything(limit, query.pagination_offset)
        reply["totalUnprocessedEventsList"] = [Verbatim(entry.body) for entry in everything]
        reply["relevantUnprocessedEventsList"] = [Verbatim(entry.body) for entry in relevant]
    return json_reply(reply)


@Route("PUT", BY_NAME + "/syncOffset", "admin", replies.EventSubscriptionOffset)
async def sync_offset(request: web.Request) -> web.Response:
    """Skip the backlog: move every destination to the end of the change log."""
    store, subscription = request.app[STORE], Subscription.from_json(await subscription_in(request))
    await request.app[FOLDS].folded()
    progress = await store.deliveries.sync_offset(subscription)
    return json_reply(
        replies.EventSubscriptionOffset(
            startingOffset=progress.starting_offset,
            currentOffset=progress.current_offset,
            timestamp=now() // 1_000,
        )
    )


async def _backlog_and_start(request: web.Request) -> tuple[Backlog, int]:
    store, subscription = request.app[STORE], Subscription.from_json(await subscription_in(request))
    await request.app[FOLDS].folded()
    progress = await store.deliveries.reconcile(subscription)
    latest = (await store.changes.head()).offset  # read last, so that it is never behind the progress
    backlog = Backlog(store.changes, store.generations, subscription, progress.current_offset, latest)
    return backlog, progress.starting_offset


async def _finished_counts(request: web.Request, backlog: Backlog) -> dict[str, int]:
    count = request.app[STORE].deliveries.outcomes.count_events
    return {
        "successfulEventsCount": await count(backlog.subscription.id, backlog.current, "successful"),
        "failedEventsCount": await count(backlog.subscription.id, backlog.current, "failed"),
    }

"""Gathers the reply of `/stats`."""

from wakeline_schemas.stats import NamespaceHeard, Stats, lag_of
from wakeline_schemas.times import format_optional_time, format_time
from wakeline_store.clock import now
from wakeline_store.store import Store

_LISTED_NAMESPACES = 1_000


async def gather_stats(store: Store, hours: int) -> Stats:
    """It never waits for a fold: it is asked most when things are stuck."""
    histogram = await store.counts.hourly(hours)
    newest = await store.counts.newest_by_namespace(_LISTED_NAMESPACES + 1)
    names = sorted(newest)[:_LISTED_NAMESPACES]
    heard = await store.activity.last_heard(names)
    return Stats(
        time=format_time(now()),
        totals=await store.counts.totals(),
        unresolvedFailures=await store.counts.unresolved(),
        hourly=histogram.hours,
        hourlyCountedAt=format_time(histogram.counted_at),
        rates=await store.activity.rates(),
        lag=lag_of(await store.offsets.positions(), now()),
        lostOffsets=await store.offsets.lost(),
        nullRecords=await store.activity.null_records(),
        workers=await store.activity.live_workers(),
        outboxEntries=await (await store.generations.active()).outbox.length(),
        namespaces=[
            NamespaceHeard(
                namespace=name,
                lastHeardAt=format_optional_time(heard.get(name)),
                lastEventTime=format_time(newest[name]),
            )
            for name in names
        ],
        namespacesTruncated=len(newest) > len(names),
        maintenance=await store.generations.report(),
    )

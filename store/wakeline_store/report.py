"""Gathers the reply of `/stats`."""

import msgspec

from wakeline_schemas.ids import Key, event_id, public_id
from wakeline_schemas.stats import NO_JOB, NamespaceHeard, SetAsideJob, SetAsideReport, Stats, lag_of
from wakeline_schemas.times import SECOND, format_optional_time, format_time
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.set_aside import AsideWork
from wakeline_store.mongo.codec import loaded
from wakeline_store.store import Store

_LISTED_NAMESPACES = 1_000
_LISTED_JOBS = 100


class _JobName(msgspec.Struct, rename="camel"):
    job_namespace: str | None = None
    job_name: str | None = None


async def gather_stats(store: Store, hours: int) -> Stats:
    """It never waits for a fold: it is asked most when things are stuck."""
    histogram = await store.counts.hourly(hours)
    newest = await store.counts.newest_by_namespace(_LISTED_NAMESPACES + 1)
    names = sorted(newest)[:_LISTED_NAMESPACES]
    heard = await store.activity.last_heard(names)
    generation = await store.generations.active()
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
        outboxEntries=await generation.outbox.length(),
        outboxAgeSeconds=await outbox_age_seconds(generation),
        unfinishedRemovals=await store.removals.count_unfinished(),
        setAside=await gather_set_aside(store, generation),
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


async def outbox_age_seconds(generation: Generation) -> int:
    oldest = await generation.outbox.oldest_time()
    # The writer's clock may run ahead of ours.
    return 0 if oldest is None else max(0, now() - oldest) // SECOND


async def gather_set_aside(store: Store, generation: Generation) -> SetAsideReport:
    listed = await generation.set_aside.summary(_LISTED_JOBS)
    names = await _job_names(store, generation, [work for work in listed if work.job])
    jobs = [
        SetAsideJob(
            id=public_id("asset", work.job) if work.job else NO_JOB,
            namespace=names.get(work.job, _JobName()).job_namespace,
            name=names.get(work.job, _JobName()).job_name,
            events=work.events,
            sampleIds=[event_id(key) for key in work.sample],
            reason=work.reason,
            since=format_time(work.since),
        )
        for work in listed
    ]
    total = len(jobs) if len(jobs) < _LISTED_JOBS else len(await generation.set_aside.jobs())
    return SetAsideReport(total=total, jobs=jobs)


async def _job_names(store: Store, generation: Generation, listed: list[AsideWork]) -> dict[Key, _JobName]:
    if not listed:
        return {}
    assets = await generation.assets.summaries(work.job for work in listed)
    names = {key: _JobName(asset.namespace, asset.name) for key, asset in assets.items()}
    # A job whose first fold failed is no asset yet, so only its events name it.
    jobs = {event: work.job for work in listed if work.job not in names for event in work.sample}
    match = {"_id": {"$in": list(jobs)}, "jobName": {"$exists": True}}
    async for row in store.database["events"].find(match, ["jobNamespace", "jobName"]):
        job = jobs[row.pop("_id")]
        names[job] = loaded(row, _JobName)
    return names

"""Fills the API's metrics, and answers a scrape."""

import asyncio
import math
import time
from typing import get_args

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wakeline_api import metrics
from wakeline_api.routing import STORE, Handler, Route
from wakeline_schemas.answers.causes import ProblemKind
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.stats import lag_of
from wakeline_schemas.times import SECOND, parse_bound
from wakeline_store.clock import now
from wakeline_store.mongo.connection import DatabaseError
from wakeline_store.report import outbox_age_seconds
from wakeline_store.store import Store

_SCRAPE_SECONDS = 3


@web.middleware
async def count_requests(request: web.Request, handler: Handler) -> web.StreamResponse:
    resource = request.match_info.route.resource
    # Without a route, both the method and the path are the caller's invention.
    labels = ("other", "unmatched") if resource is None else (request.method, resource.canonical)
    started, status = time.monotonic(), 500
    try:
        response = await handler(request)
        status = response.status
        return response
    finally:
        metrics.REQUESTS.labels(*labels, status).inc()
        metrics.REQUEST_SECONDS.labels(*labels).observe(time.monotonic() - started)


@Route("GET", "/metrics", None, bytes_media_type="text/plain")
async def get_metrics(request: web.Request) -> web.Response:
    """Prometheus metrics of this process and of the whole deployment."""
    try:
        await asyncio.wait_for(_measure_deployment(request.app[STORE]), _SCRAPE_SECONDS)
        deployment = generate_latest(metrics.DEPLOYMENT)
    except (DatabaseError, TimeoutError, WakelineError):
        deployment = b""
    metrics.DATABASE_UP.set(bool(deployment))
    body = generate_latest(metrics.REGISTRY) + deployment
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _measure_deployment(store: Store) -> None:
    generation = await store.generations.active()
    metrics.OUTBOX.set(await generation.outbox.length())
    metrics.OUTBOX_AGE.set(await outbox_age_seconds(generation))
    metrics.SET_ASIDE.set(len(await generation.set_aside.jobs()))
    for kind in get_args(ProblemKind):
        metrics.PROBLEMS.labels(kind).set(await generation.problems.count(kind))
    waiting = await generation.unchecked.count() + await generation.health.count_due(now())
    metrics.UNCHECKED.set(waiting + await generation.health.count_faulty())
    metrics.PENDING.set(await store.counts.with_status("pending"))
    metrics.UNRESOLVED.set(await store.counts.unresolved())
    metrics.WORKERS.set(len(await store.activity.live_workers()))
    lost = await store.offsets.lost()
    metrics.LOST_OFFSETS.set(lost["total"])
    metrics.LAST_LOSS.set(parse_bound(lost["ranges"][0]["noticedAt"]) / SECOND if lost["ranges"] else 0)
    lag = lag_of(await store.offsets.positions(), now())["total"]
    metrics.LAG.set(math.nan if lag is None else lag)

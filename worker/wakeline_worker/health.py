"""The worker's own small HTTP server."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiokafka.errors import KafkaError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wakeline_schemas.settings import Settings
from wakeline_worker.consumer import KafkaLoop
from wakeline_worker.metrics import REGISTRY

_PROBE_SECONDS = 2


def health_app(
    settings: Settings, database_readiness: Callable[[], Awaitable[str]], kafka: KafkaLoop | None
) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readyz(_request: web.Request) -> web.Response:
        checks = {"mongodb": await database_readiness()}
        if kafka is not None:
            checks["kafka"] = await _kafka_readiness(settings, kafka)
        is_ready = all(result == "ok" for result in checks.values())
        body = {"status": "ok" if is_ready else "unavailable", "checks": checks}
        return web.json_response(body, status=200 if is_ready else 503)

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(REGISTRY), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    return app


async def _kafka_readiness(settings: Settings, kafka: KafkaLoop) -> str:
    if (reader := kafka.reader) is None:
        return "not connected yet"
    if reader.has_left:
        return "has left the consumer group"
    try:
        topics = await asyncio.wait_for(reader.consumer.topics(), _PROBE_SECONDS)
    except (KafkaError, TimeoutError):
        return "does not answer"
    if missing := sorted(set(settings.kafka_topics) - topics):
        return f"waiting for topic {', '.join(missing)}"
    if fault := reader.recent_fault:
        return f"cannot be read ({fault})"
    return "ok"

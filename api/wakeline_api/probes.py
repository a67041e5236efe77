"""The routes that need no token."""

from typing import Any

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.measuring import get_metrics
from wakeline_api.native.errors import render_error
from wakeline_api.routing import STORE, Dialect, Route, json_reply
from wakeline_schemas.records import ErrorReply, Health

OPENAPI = web.AppKey("openapi", dict[str, Any])


@Route("GET", "/healthz", None, Health)
async def healthz(_request: web.Request) -> web.Response:
    """Whether the process is alive."""
    return json_reply(Health(status="ok"))


@Route("GET", "/readyz", None, Health)
async def readyz(request: web.Request) -> web.Response:
    """Whether requests can be answered: 503 while MongoDB is away or takes no writes."""
    mongodb = await request.app[STORE].readiness()
    if mongodb != "ok":
        return render_error(request, ApiError(503, f"Not ready. MongoDB: {mongodb.rstrip('.')}."))
    return json_reply(Health(status="ok", checks={"mongodb": mongodb}))


@Route("GET", "/openapi.json", None, dict[str, Any])
async def openapi(request: web.Request) -> web.Response:
    """This document."""
    return json_reply(request.app[OPENAPI])


PROBES = Dialect(
    "Service",
    prefixes=(),
    routes=[healthz, readyz, get_metrics, openapi],
    render_error=render_error,
    error_reply=ErrorReply,
)

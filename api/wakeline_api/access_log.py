"""One log line for each request. It has no header, query or name, since any of those may hold a secret."""

import time

import structlog
from aiohttp import web

from wakeline_api.auditing import id_in_path, route_of
from wakeline_api.routing import PRINCIPAL, Handler

log = structlog.get_logger()


@web.middleware
async def log_requests(request: web.Request, handler: Handler) -> web.StreamResponse:
    started, status = time.monotonic(), 500
    try:
        response = await handler(request)
        status = response.status
        return response
    finally:
        principal = request.get(PRINCIPAL)
        log.info(
            "request",
            method=request.method,
            route=route_of(request),
            id=id_in_path(request),
            status=int(status),
            ms=round(1_000 * (time.monotonic() - started)),
            actor=principal and principal.subject,
            address=request.remote,
        )

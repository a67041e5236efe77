"""Routes are data: the router, the scope check and `/openapi.json` all read the same tables."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from pydantic import BaseModel

from wakeline_api.auth import Authenticator, Principal
from wakeline_api.errors import ApiError
from wakeline_schemas import jsontext
from wakeline_schemas.settings import Scope, Settings
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.queries.graph_cache import GraphCache
from wakeline_service.upkeep.removals import Remover
from wakeline_store.store import Store

SETTINGS = web.AppKey("settings", Settings)
STORE = web.AppKey("store", Store)
FOLDS = web.AppKey("folds", FoldRunner)
GRAPH_CACHE = web.AppKey("graph_cache", GraphCache)
REMOVER = web.AppKey("remover", Remover)
AUTHENTICATOR = web.AppKey("authenticator", Authenticator)
PRINCIPAL = web.RequestKey("principal", Principal)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler  # the first line of its docstring is the route's summary
    scope: Scope | None  # None: no token is needed
    reply: Any = bytes  # a type that pydantic can describe, or `bytes`
    query: type[BaseModel] | None = None
    body: Any = None
    statuses: tuple[int, ...] = (200,)
    body_media_type: str = "application/json"
    bytes_media_type: str = "application/octet-stream"  # of a reply that is `bytes`


async def by_bearer_token(request: web.Request) -> Principal:
    return await request.app[AUTHENTICATOR].authenticate(request.headers.get("Authorization"))


@dataclass(frozen=True)
class Dialect:
    """A family of routes with one way to authenticate and one shape for errors."""

    name: str
    # Paths under these are the dialect's, also when no route matches.
    prefixes: tuple[str, ...]
    routes: list[Route]
    render_error: Callable[[web.Request, ApiError], web.Response]
    error_reply: Any
    error_media_type: str = "application/json"
    authenticate: Callable[[web.Request], Awaitable[Principal]] = field(default=by_bearer_token)


def json_reply(
    body: object,
    status: int = 200,
    headers: dict[str, str] | None = None,
    media_type: str = "application/json",
) -> web.Response:
    return web.Response(body=jsontext.dumps(body), status=status, headers=headers, content_type=media_type)

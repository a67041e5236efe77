"""Routes are data: the router, the scope check and `/openapi.json` all read the same declarations."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Self

from aiohttp import web
from pydantic import BaseModel

from wakeline_api.auth import Authenticator, Principal
from wakeline_api.errors import ApiError
from wakeline_api.inputs import read_model, read_query
from wakeline_schemas import jsontext
from wakeline_schemas.settings import Scope, Settings
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.problems.checker import Checker
from wakeline_service.queries.graph_cache import GraphCache
from wakeline_service.upkeep.removals import Remover
from wakeline_service.upkeep.set_aside import SetAsideWork
from wakeline_store.store import Store

SETTINGS = web.AppKey("settings", Settings)
STORE = web.AppKey("store", Store)
FOLDS = web.AppKey("folds", FoldRunner)
GRAPH_CACHE = web.AppKey("graph_cache", GraphCache)
CHECKER = web.AppKey("checker", Checker)
REMOVER = web.AppKey("remover", Remover)
SET_ASIDE = web.AppKey("set_aside", SetAsideWork)
AUTHENTICATOR = web.AppKey("authenticator", Authenticator)
PRINCIPAL = web.RequestKey("principal", Principal)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass
class Route:
    """Decorates a handler, the first line of whose docstring is the route's summary.

    A handler's parameters `query` and `body` are read into their annotated models before it is called.
    One that must check something else first reads them itself, and names the models here.
    """

    method: str
    path: str | Sequence[str]
    scope: Scope | None  # None: no token is needed
    reply: Any = bytes  # a type that pydantic can describe, or `bytes`
    query: type[BaseModel] | None = None
    body: Any = None
    statuses: tuple[int, ...] = (200,)
    body_media_type: str = "application/json"
    bytes_media_type: str = "application/octet-stream"  # of a reply that is `bytes`
    also_as: str | None = None  # the media type of a reply that a parameter may ask for instead
    checks_namespace: bool = False  # an admin route that does not is closed to a confined token
    from_producer: bool = False  # its clients wait only a few seconds for the reply
    errors_also_as: str | None = None  # the media type of errors that are not in the dialect's format

    def __call__(self, handler: Callable[..., Awaitable[web.StreamResponse]]) -> Self:
        self.handler, self._parameters = handler, inspect.get_annotations(handler)
        self.paths = [self.path] if isinstance(self.path, str) else self.path
        self.query = self._parameters.get("query", self.query)
        self.body = self._parameters.get("body", self.body)
        return self

    async def answer(self, request: web.Request) -> web.StreamResponse:
        inputs = {}
        if model := self._parameters.get("query"):
            inputs["query"] = read_query(request, model)
        if model := self._parameters.get("body"):
            inputs["body"] = await read_model(request, model)
        return await self.handler(request, **inputs)


def routes_in(package: str) -> list[Route]:
    """Of all its modules. The router prefers a fixed word to a variable, whatever their order."""
    names = [f"{package}.{module.name}" for module in iter_modules(import_module(package).__path__)]
    return [each for name in names for each in vars(import_module(name)).values() if isinstance(each, Route)]


async def by_bearer_token(request: web.Request) -> Principal:
    return await request.app[AUTHENTICATOR].authenticate(request.headers.get("Authorization"))


@dataclass(frozen=True)
class Dialect:
    """A family of routes with one way to authenticate and one format for errors."""

    name: str
    # Paths under these are the dialect's, also when no route matches.
    prefixes: tuple[str, ...]
    routes: list[Route]
    render_error: Callable[[web.Request, ApiError], web.Response]
    error_reply: Any
    error_media_type: str = "application/json"
    authenticate: Callable[[web.Request], Awaitable[Principal]] = by_bearer_token
    takes_trailing_slash: bool = False


def json_reply(
    body: object,
    status: int = 200,
    headers: dict[str, str] | None = None,
    media_type: str = "application/json",
) -> web.Response:
    return web.Response(body=jsontext.dumps(body), status=status, headers=headers, content_type=media_type)

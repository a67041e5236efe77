"""Puts the application together."""

import asyncio
import time
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.typedefs import Middleware

from wakeline_api import probes, routing
from wakeline_api.access_log import log_requests
from wakeline_api.allowance import Allowances
from wakeline_api.auditing import audited, is_audited
from wakeline_api.auth import Authenticator, Principal
from wakeline_api.console.serving import add_console
from wakeline_api.datazone.dialect import DATAZONE
from wakeline_api.errors import ApiError, as_api_error
from wakeline_api.intake import INTAKE, Intake
from wakeline_api.marquez.dialect import MARQUEZ
from wakeline_api.matillion.dialect import MATILLION
from wakeline_api.measuring import count_requests
from wakeline_api.native.dialect import NATIVE
from wakeline_api.openapi import openapi_document
from wakeline_api.openmetadata.dialect import OPENMETADATA
from wakeline_api.revocations import REVOCATIONS, Revocations
from wakeline_api.routing import Dialect, Handler, Route
from wakeline_schemas.settings import Settings
from wakeline_service.backend import Backend
from wakeline_store.graph.generations import GRACE_SECONDS
from wakeline_store.mongo.connection import is_unreachable

# The first whose prefix fits a path answers for it.
DIALECTS = [NATIVE, MARQUEZ, OPENMETADATA, MATILLION, DATAZONE, probes.PROBES]

_STARTUP_WAIT_SECONDS = 3  # within a producer's patience


class Service:
    def __init__(self, settings: Settings) -> None:
        backend = self._backend = Backend(settings)
        self._store = backend.store
        self._opened = asyncio.Event()
        self._allowances = Allowances(settings)
        self._routes: dict[web.AbstractRoute, tuple[Dialect, Route]] = {}
        self.app = web.Application(middlewares=[count_requests, self._guard()])
        if settings.access_log:
            self.app.middlewares.insert(0, log_requests)
        self.app[routing.SETTINGS], self.app[routing.STORE] = settings, self._store
        self.app[routing.FOLDS], self.app[routing.REMOVER] = backend.folds, backend.remover
        self.app[routing.GRAPH_CACHE] = backend.graph_cache
        self.app[routing.CHECKER] = backend.checker
        self.app[routing.SET_ASIDE] = backend.set_aside
        self.app[routing.AUTHENTICATOR] = Authenticator(settings)
        self.app[REVOCATIONS] = self._revocations = Revocations(self._store.revoked_tokens)
        self.app[INTAKE] = Intake(self._store.pending, strict=settings.strict)
        self.app[probes.OPENAPI] = openapi_document(DIALECTS)
        self.app.cleanup_ctx.append(self._close_afterwards)
        self.app.on_response_prepare.append(_add_common_headers)
        add_console(self.app)
        for dialect in DIALECTS:
            endings = ("", "/") if dialect.takes_trailing_slash else ("",)
            for route in dialect.routes:
                for path in (each + ending for each in route.paths for ending in endings):
                    # By default aiohttp takes no braces in a parameter, and a name may have some.
                    pattern = path.replace("{id}", "{id:[^/]+}")
                    self._routes[self.app.router.add_route(route.method, pattern, route.answer)] = (
                        dialect,
                        route,
                    )

    async def run(self, stopping: asyncio.Event) -> None:
        """The probes answer meanwhile, so that a database that is late does not look like a dead API."""
        await self._backend.open_when_reachable(stopping)
        self._opened.set()
        refreshing = asyncio.create_task(self._revocations.keep_fresh())
        try:
            await stopping.wait()
        finally:
            refreshing.cancel()

    def _guard(self) -> Middleware:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            dialect, route = self._routes.get(request.match_info.route) or (_dialect_of(request.path), None)
            try:
                answering = self._answer(request, handler, dialect, route)
                from_producer = route is not None and route.from_producer
                return await self._allowances.run(request, answering, from_producer=from_producer)
            except Exception as error:
                if request.writer.output_size:
                    raise  # a streamed reply has begun, and only a broken connection can tell
                return dialect.render_error(request, as_api_error(error, request))

        return guard

    async def _answer(
        self, request: web.Request, handler: Handler, dialect: Dialect, route: Route | None
    ) -> web.StreamResponse:
        # A path that no route matches still asks for credentials first, if it is a dialect's.
        if route.scope if route else dialect is not probes.PROBES:
            request[routing.PRINCIPAL] = await dialect.authenticate(request)
        if route and route.scope:
            caller = request[routing.PRINCIPAL]
            _authorize(caller, route, route.scope)
            await self._wait_for_store()
            await self._revocations.check(caller)
            with self._revocations.watching(request, caller):
                if request.method == "GET":
                    return await self._read_from_one_generation(request, handler)
                if is_audited(route):
                    return await audited(request, handler, route)
                return await handler(request)
        return await handler(request)

    async def _read_from_one_generation(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A read that outlasted a rebuild may have lost its collections halfway, so it starts over."""
        generation, started = self._store.meta.last_seen_generation, time.monotonic()

        async def was_overtaken() -> bool:
            is_slow = time.monotonic() - started > GRACE_SECONDS / 2 and not request.writer.output_size
            return is_slow and (await self._store.generations.active()).number != generation

        try:
            response = await handler(request)
        except Exception as error:
            if is_unreachable(error) or not await was_overtaken():
                raise
        else:
            if not await was_overtaken():
                return response
        return await handler(request)

    async def _wait_for_store(self) -> None:
        if not self._opened.is_set():
            try:
                await asyncio.wait_for(self._opened.wait(), _STARTUP_WAIT_SECONDS)
            except TimeoutError:
                state = await self._store.readiness()
                plainer = {"not connected yet": "cannot be reached", "ok": "is still being prepared"}
                problem = plainer.get(state, f"is not ready: {state}")
                raise ApiError(503, f"MongoDB {problem}. Try again shortly.") from None

    async def _close_afterwards(self, app: web.Application) -> AsyncIterator[None]:
        yield
        await app[routing.AUTHENTICATOR].close()
        self._store.close()


def _authorize(caller: Principal, route: Route, scope: str) -> None:
    if not caller.may(scope):
        if caller.token_digest is None:  # a DataZone key, which has no scopes to ask for
            raise ApiError(403, "This key may only post events. Reading needs a key of WAKELINE_AWS_KEYS.")
        enough = "read or browse" if scope == "browse" else scope
        raise ApiError(403, f"This route needs a token with the scope {enough}.")
    if scope == "admin" and caller.namespaces is not None and not route.checks_namespace:
        raise ApiError(403, "This route reaches every namespace, so it needs a token that is not confined.")


def _dialect_of(path: str) -> Dialect:
    fitting = (
        d for d in DIALECTS if any(path == prefix or path.startswith(f"{prefix}/") for prefix in d.prefixes)
    )
    return next(fitting, probes.PROBES)


async def _add_common_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Server"] = "wakeline"

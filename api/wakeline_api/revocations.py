"""This process's copy of the list of revoked tokens, so that a request costs no query for it."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aiohttp import web

from wakeline_api.auth import Principal, TokenRefused
from wakeline_schemas.errors import WakelineError
from wakeline_store.mongo.connection import DatabaseError
from wakeline_store.revoked_tokens import RevokedTokens

_REFRESH_SECONDS = 2
_TRUSTED_SECONDS = 8
_READ_SECONDS = 3


class Revocations:
    def __init__(self, stored: RevokedTokens) -> None:
        self._stored = stored
        self._digests: set[bytes] = set()
        self._as_of = -math.inf
        self._under_way: dict[asyncio.Transport, bytes] = {}

    async def revoke(self, digest: bytes, expiry_seconds: float) -> None:
        await self._stored.add(digest, expiry_seconds)
        self._as_of = -math.inf  # so the next request to this process already sees it

    async def check(self, caller: Principal) -> None:
        """An old copy vouches for no token, whatever kept it from being refreshed."""
        if caller.token_digest is None:
            return
        if time.monotonic() - self._as_of > _TRUSTED_SECONDS:
            try:
                await self._refresh()
            except TimeoutError:
                raise WakelineError("MongoDB cannot be reached. Try again shortly.") from None
        if caller.token_digest in self._digests:
            raise TokenRefused("The token has been revoked.")

    @contextmanager
    def watching(self, request: web.Request, caller: Principal) -> Iterator[None]:
        """Cuts the connection if the token is revoked meanwhile: a stream has no other way to say so."""
        connection = request.transport
        if connection is None or caller.token_digest is None:
            yield
            return
        self._under_way[connection] = caller.token_digest
        try:
            yield
        finally:
            self._under_way.pop(connection, None)

    async def keep_fresh(self) -> None:
        while True:
            with suppress(DatabaseError, TimeoutError):  # `check` reports it once it matters
                await self._refresh()
            await asyncio.sleep(_REFRESH_SECONDS)

    async def _refresh(self) -> None:
        started = time.monotonic()
        digests = await asyncio.wait_for(self._stored.digests(), _READ_SECONDS)
        if started > self._as_of:
            self._digests, self._as_of = digests, started
            for connection, digest in list(self._under_way.items()):
                if digest in digests:
                    connection.abort()


REVOCATIONS = web.AppKey("revocations", Revocations)

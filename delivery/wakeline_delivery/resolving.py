"""Name resolution that hands the HTTP client only addresses which the guard has passed."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable
from ipaddress import ip_address

from aiohttp.abc import AbstractResolver, ResolveResult

from wakeline_delivery.guard import AddressGuard

Lookup = Callable[[str], list[str]]


class RefusedAddressError(Exception):
    pass


def system_lookup(host: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class GuardedResolver(AbstractResolver):
    """A lookup cannot be interrupted, so each name gets one thread of its own rather than one of a pool."""

    def __init__(self, guard: AddressGuard, lookup: Lookup) -> None:
        self._guard = guard
        self._lookup = lookup
        self._running: dict[str, asyncio.Future[list[str]]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        if host not in self._running:
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._look_up, args=(host, loop), name="lookup", daemon=True).start()
            self._running[host] = loop.create_future()
        addresses = [ip_address(text) for text in await asyncio.shield(self._running[host])]
        if not addresses:
            raise socket.gaierror(socket.EAI_NONAME, "The name does not resolve.")
        if not all(self._guard.permits(host, address) for address in addresses):
            raise RefusedAddressError
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=socket.IPPROTO_TCP,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        """The threads are daemons, and end with their lookups."""

    def _look_up(self, host: str, loop: asyncio.AbstractEventLoop) -> None:
        found: list[str] = []
        try:
            with contextlib.suppress(OSError, ValueError):
                found = self._lookup(host)
        finally:
            with contextlib.suppress(RuntimeError):  # the loop has closed meanwhile
                loop.call_soon_threadsafe(lambda: self._running.pop(host).set_result(found))

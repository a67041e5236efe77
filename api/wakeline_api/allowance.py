"""What one request may use: a span of time, and one of the few places for a large body."""

import asyncio
import socket
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from aiohttp import web

from wakeline_api.errors import ApiError, as_api_error
from wakeline_schemas.limits import MAX_LARGE_BODIES
from wakeline_schemas.settings import Settings

_RETRY = {"Retry-After": "5"}
# OpenLineage's Java client gives up after 5 seconds. It repeats a request after a 503, but not after that.
_PRODUCER_SECONDS = 4


class Allowance:
    def __init__(self, seconds: float, places: asyncio.Semaphore) -> None:
        self._seconds = seconds
        self._places = places
        self._has_place = self._is_large = False
        # Set while the request waits for something that comes before any write.
        self.reason_to_cancel: ApiError | None = None

    async def next_chunk(self, request: web.Request) -> bytes:
        with self._waiting(ApiError(408, f"The body did not arrive within {self._seconds:g} seconds.")):
            return await request.content.readany()

    async def take_place(self) -> None:
        """Meanwhile the rest of the body stays with the client, because nothing reads it."""
        self._is_large = True
        if not self._has_place:
            busy = ApiError(503, "Too many large bodies are arriving. Send this one again.", headers=_RETRY)
            with self._waiting(busy):
                self._has_place = await self._places.acquire()

    async def until_producer_needs_answer(self, request: web.Request) -> None:
        arrived = asyncio.Event()
        request.content.on_eof(arrived.set)
        await arrived.wait()
        await asyncio.sleep(_PRODUCER_SECONDS)
        if self._is_large:  # it may take this long with nothing wrong, and so would its repeat
            await asyncio.Future()

    def release(self) -> None:
        if self._has_place:
            self._places.release()

    @contextmanager
    def _waiting(self, reason: ApiError) -> Iterator[None]:
        self.reason_to_cancel = reason
        try:
            yield
        finally:
            self.reason_to_cancel = None


ALLOWANCE = web.RequestKey("allowance", Allowance)


class Allowances:
    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.request_timeout_seconds
        self._idle_ms = round(settings.idle_timeout_seconds * 1_000)
        self._places = asyncio.Semaphore(MAX_LARGE_BODIES)
        self._running: set[asyncio.Task[web.StreamResponse]] = set()

    async def run(
        self, request: web.Request, answering: Coroutine[Any, Any, web.StreamResponse], *, from_producer: bool
    ) -> web.StreamResponse:
        """The reply, or an error if it has not begun in time."""
        allowance = request[ALLOWANCE] = Allowance(self._seconds, self._places)
        self._hang_up_if_unread(request)
        task = asyncio.create_task(answering)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(lambda _: allowance.release())
        alarms = (
            [asyncio.create_task(allowance.until_producer_needs_answer(request))] if from_producer else []
        )
        try:
            ended, _ = await asyncio.wait(
                [task, *alarms], timeout=self._seconds, return_when="FIRST_COMPLETED"
            )
        except asyncio.CancelledError:
            task.cancel()
            raise
        finally:
            for alarm in alarms:
                alarm.cancel()
        if task.done() or request.writer.output_size:  # a stream lasts as long as it is read
            return await task
        late = f"The request took over {self._seconds:g} seconds."
        if ended:
            late = f"MongoDB has not stored the event within {_PRODUCER_SECONDS} seconds. Send it again."
        if allowance.reason_to_cancel or request.method == "GET":
            task.cancel()
            raise allowance.reason_to_cancel or ApiError(503, f"{late} Try again later.", headers=_RETRY)
        # A write is not cut off halfway.
        task.add_done_callback(partial(_log_late_fault, request))
        raise ApiError(503, f"{late} It may still take effect.", headers=_RETRY)

    def _hang_up_if_unread(self, request: web.Request) -> None:
        """aiohttp would keep a reply for ever for a client that does not read it. Only Linux has this."""
        if hasattr(socket, "TCP_USER_TIMEOUT") and (connection := request.get_extra_info("socket")):
            with suppress(OSError):  # the client has gone already
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, self._idle_ms)


def _log_late_fault(request: web.Request, task: asyncio.Task[web.StreamResponse]) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        as_api_error(error, request)  # for what it logs: the reply has gone

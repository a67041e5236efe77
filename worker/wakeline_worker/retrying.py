"""Waiting out a database that is away."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from wakeline_store.mongo.connection import DatabaseError, describe, is_passing
from wakeline_worker import metrics

log = structlog.get_logger()

Result = TypeVar("Result")

_FIRST_WAIT_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 5.0

_obstacles: dict[object, str] = {}


async def until_stored(action: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat an action for as long as its fault is the database's."""
    wait, call = _FIRST_WAIT_SECONDS, object()
    try:
        while True:
            try:
                return await action()
            except DatabaseError as error:
                if not is_passing(error):
                    raise
                _obstacles[call] = describe(error)
                metrics.DATABASE_RETRIES.inc()
                log.warning("waiting for MongoDB", reason=_obstacles[call])
            await asyncio.sleep(wait)
            wait = min(wait * 2, _LONGEST_WAIT_SECONDS)
    finally:
        _obstacles.pop(call, None)


def obstacle() -> str | None:
    """Why some action of this process is being repeated right now."""
    return next(iter(_obstacles.values()), None)


async def pause(wake: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(wake.wait(), seconds)

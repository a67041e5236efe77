"""Waiting out a database that is away."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from wakeline_store.connection import DatabaseError, describe, is_passing

log = structlog.get_logger()

Result = TypeVar("Result")

_FIRST_WAIT_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 5.0


async def until_stored(action: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat an action for as long as its fault is the database's."""
    wait = _FIRST_WAIT_SECONDS
    while True:
        try:
            return await action()
        except DatabaseError as error:
            if not is_passing(error):
                raise
            log.warning("waiting for MongoDB", reason=describe(error))
        await asyncio.sleep(wait)
        wait = min(wait * 2, _LONGEST_WAIT_SECONDS)


async def pause(wake: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(wake.wait(), seconds)

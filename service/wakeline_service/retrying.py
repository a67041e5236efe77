"""Waiting out a database that is away."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential

from wakeline_store.mongo.connection import describe, is_passing

log = structlog.get_logger()

Result = TypeVar("Result")


class DatabaseRetry:
    def __init__(self, on_retry: Callable[[], None]) -> None:
        self._on_retry = on_retry
        self._obstacles: dict[object, str] = {}

    @property
    def obstacle(self) -> str | None:
        """Why some action is being repeated right now."""
        return next(iter(self._obstacles.values()), None)

    async def until_stored(self, action: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat an action for as long as its fault is the database's."""

        def note(call: RetryCallState) -> None:
            error = call.outcome and call.outcome.exception()
            assert error
            self._obstacles[note] = describe(error)
            self._on_retry()
            log.warning("waiting for MongoDB", reason=self._obstacles[note])

        async def attempt() -> Result:
            return await action()

        retrying = AsyncRetrying(
            retry=retry_if_exception(is_passing), wait=wait_exponential(0.1, 5), before_sleep=note
        )
        try:
            return await retrying(attempt)
        finally:
            self._obstacles.pop(note, None)

"""Tries a request to the source again, as soon as the source allows."""

from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

import tenacity

from wakeline_delivery.outcome import retry_after_seconds
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

T = TypeVar("T")

PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})

_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60)


class SourceUnavailableError(WakelineError):
    """A fault that may pass."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.wait_seconds = retry_after_seconds(retry_after or "")


async def with_retries(request: Callable[[], Awaitable[T]], retries: int) -> T:
    """`request` must be a coroutine function, or a partial of one: tenacity would not await a lambda."""
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(SourceUnavailableError),
        stop=tenacity.stop_after_attempt(1 + retries),
        wait=lambda state: max(_BACKOFF(state), _error_of(state).wait_seconds),
        before_sleep=lambda state: note_wait(_error_of(state), state.upcoming_sleep),
        reraise=True,
    )
    return await retrying(request)


def note_wait(error: SourceUnavailableError, seconds: float) -> None:
    print_note(f"{error} Trying again in {round(seconds, 1):g} s.")


def _error_of(state: tenacity.RetryCallState) -> SourceUnavailableError:
    return cast(SourceUnavailableError, state.outcome and state.outcome.exception())

"""Tries a request to the source again, as soon as the source allows."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

T = TypeVar("T")

PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})

_FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 60


class SourceUnavailableError(WakelineError):
    """A fault that may pass."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.wait_seconds = _seconds_of(retry_after or "")


async def with_retries(attempt: Callable[[], Awaitable[T]], retries: int) -> T:
    backoff = _FIRST_DELAY_SECONDS
    for _ in range(retries):
        try:
            return await attempt()
        except SourceUnavailableError as error:
            await wait_out(error, backoff)
        backoff = min(2 * backoff, _LONGEST_DELAY_SECONDS)
    return await attempt()


async def wait_out(error: SourceUnavailableError, at_least_seconds: float) -> None:
    delay = max(error.wait_seconds, at_least_seconds)
    print_note(f"{error} Trying again in {round(delay, 1):g} s.")
    await asyncio.sleep(delay)


def _seconds_of(retry_after: str) -> float:
    """Retry-After is a number of seconds or an HTTP date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    try:
        moment = parsedate_tz(retry_after)
        return mktime_tz(moment) - time.time() if moment else 0
    except (ValueError, OverflowError):
        return 0

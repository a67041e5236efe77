"""Reads an API that pages by position. Positions shift, so it is read in short windows of time."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from typing import ClassVar, Self

import aiohttp

from wakeline_schemas.times import SECOND
from wakeline_tools.pulling.credentials import Credentials
from wakeline_tools.pulling.endpoint import TIMEOUT, Endpoint
from wakeline_tools.pulling.source import Page, Span, checked_url


class WindowedSource(ABC):
    """A cursor is how far all is read, and how many events before that were counted and unlisted."""

    path: ClassVar[str]
    pages_per_window: ClassVar[int]

    def __init__(self, endpoint: Endpoint, page_size: int) -> None:
        self._endpoint = endpoint
        self._page_size = page_size
        self._window_size = page_size * self.pages_per_window
        self.identity = endpoint.identity
        # For `_read` to fill in: how many of a window's events are counted but never listed.
        self._unlisted: dict[Span, int] = {}

    @classmethod
    @asynccontextmanager
    async def opened(cls, url: str, token: Credentials, page_size: int, retries: int) -> AsyncIterator[Self]:
        async with aiohttp.ClientSession(timeout=TIMEOUT) as session:
            yield cls(Endpoint(session, checked_url(url) / cls.path, token, retries), page_size)

    @abstractmethod
    async def count(self, span: Span) -> int: ...

    @abstractmethod
    def _read(self, window: Span, expected: int) -> AsyncIterator[list[bytes]]:
        """Every event of the window, at least once."""

    async def pages(self, span: Span, cursor: str | None, known: Container[str]) -> AsyncIterator[Page]:
        counts: dict[Span, int] = {}
        unlisted: Counter[Span] = Counter()
        reached, total, total_unlisted = span.start, 0, 0
        saved = re.fullmatch(r"(-?\d+):(\d+)(?::(\d+))?", cursor or "")
        if saved and span.start < int(saved[1]) <= span.end:
            reached, total = int(saved[1]), int(saved[2])
            counts[Span(span.start, reached)] = total
            unlisted[Span(span.start, reached)] = total_unlisted = int(saved[3] or 0)
            yield Page({}, skipped=total)
        async for window, count in self._windows(Span(reached, span.end)):
            async for page in self._pages_of(window, count, known):
                yield page
            counts[window] = count
            total += count
            unlisted[window] = self._unlisted.pop(window, 0)
            total_unlisted += unlisted[window]
            yield Page({}, f"{window.end}:{total}" + (f":{total_unlisted}" if total_unlisted else ""))

        # Events may have arrived behind us, also while the pull was interrupted.
        has_changed = await self.count(span) != total
        for earlier, earlier_count in counts.items():
            if has_changed and await self.count(earlier) != earlier_count:
                unlisted[earlier] = 0
                async for window, count in self._windows(earlier):
                    async for page in self._pages_of(window, count, known):
                        yield page
                    unlisted[earlier] += self._unlisted.pop(window, 0)
        yield Page({}, unlisted=unlisted.total())

    def _parts(self, span: Span) -> list[Span]:
        """The span in pieces that the source takes, oldest first."""
        return [span]

    async def _windows(self, span: Span) -> AsyncIterator[tuple[Span, int]]:
        """Halves the span until each part has few events or is about a second long. Oldest first."""
        waiting = self._parts(span)[::-1] if span.start < span.end else []
        while waiting:
            window = waiting.pop()
            count = await self.count(window)
            middle = (window.start + window.end) // 2 // SECOND * SECOND
            if count > self._window_size and middle > window.start:
                waiting += [Span(middle, window.end), Span(window.start, middle)]
            else:
                yield window, count

    async def _pages_of(self, window: Span, count: int, known: Container[str]) -> AsyncIterator[Page]:
        if count:
            async for events in self._read(window, count):
                keyed = {hashlib.sha256(event).hexdigest()[:32]: event for event in events}
                yield Page({key: event for key, event in keyed.items() if key not in known})

"""What a pull needs from the service that it reads."""

from collections.abc import AsyncIterator, Container
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from yarl import URL

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.urls import http_url


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: int
    end: int


@dataclass(frozen=True)
class Page:
    # Each event's bytes, under a key by which its source knows it again.
    events: dict[str, bytes]
    # Where to go on once this page and all before it are safe.
    cursor: str | None = None
    # For the progress bar: how many events an interrupted pull has copied already.
    skipped: int = 0
    # Events of the whole span that the source counts but does not give out.
    unlisted: int = 0


class Source(Protocol):
    # Tells this source from every other. It is written to the checkpoint, so it holds no secret.
    identity: dict[str, str | None]

    async def count(self, span: Span) -> int | None: ...

    def pages(self, span: Span, cursor: str | None, known: Container[str]) -> AsyncIterator[Page]:
        """Leaves out events whose key is `known`."""


def checked_url(text: str) -> URL:
    if (url := http_url(text.rstrip("/"))) is None or url.query_string or url.fragment:
        raise WakelineError("--url must look like https://lineage.example.com, with no password or query.")
    return url

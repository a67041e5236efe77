"""What came of one request, and when to try again."""

import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.client import responses

LONGEST_WAIT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Outcome:
    ok: bool
    status_code: int | None = None
    # Our own words. Of the endpoint they name only scheme, host and port, and they never quote the receiver.
    reason: str | None = None
    timed_out: bool = False
    retry_after: float = 0
    is_unrenderable: bool = False  # nothing was sent, and trying again cannot help

    @property
    def status_info(self) -> str | None:
        """The standard reason phrase."""
        return responses.get(self.status_code or 0)

    @property
    def is_receivers_fault(self) -> bool:
        """The receiver was slow or answered with an error, as opposed to not being where we look for it."""
        return self.timed_out or (self.status_code or 0) >= 400

    @property
    def rejects_message(self) -> bool:
        return self.status_code in (400, 413, 415, 422)

    def wait_before(self, retry: int) -> float:
        """Seconds until retry number `retry`, counted from 1."""
        return min(max(2.0 ** min(retry - 1, 16), self.retry_after), LONGEST_WAIT_SECONDS)


def retry_after_seconds(header: str) -> float:
    """The header holds seconds or a date. Anything else counts as absent."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        date = parsedate_tz(header)
        return max(mktime_tz(date) - time.time(), 0) if date else 0
    except (ValueError, OverflowError):
        return 0

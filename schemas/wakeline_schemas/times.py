"""Times are integer microseconds since the epoch, in UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from wakeline_schemas.ids import Key

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
EARLIEST = -62_135_596_800 * SECOND  # year 1
LATEST = 253_402_300_800 * SECOND - 1  # year 9999

# A time followed by an event's key. Event orders compare as "latest" is defined: by time, ties by event id.
EventOrder = bytes

_UTC_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = _UTC_EPOCH.replace(tzinfo=None)
_EPOCH_DAY = _EPOCH.toordinal()
_ORDER_BIAS = 1 << 63
_DATE_TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)([Tt ])(\d\d):(\d\d)(?::(\d\d)(?:([.,])(\d+))?)?"
    r"(?:([Zz])|([-+])(\d\d)(?:(:?)(\d\d))?)?(\[[\w/+:-]+\])?",
    re.ASCII,
)
_PLAIN_DATE_TIME = re.compile(
    r"2\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[-+][01]\d:[0-5]\d)", re.ASCII
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_SPACE_FOR_PLUS = re.compile(r"(:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)$")


class EventTime(NamedTuple):
    micros: int
    flaw: str | None


def parse_event_time(text: str) -> EventTime | None:
    """The instant, and how the text misses RFC 3339 if it does; None when it is no date and time."""
    if _PLAIN_DATE_TIME.fullmatch(text):  # nearly always, and three times as quick
        try:
            return EventTime((datetime.fromisoformat(text) - _UTC_EPOCH) // _MICROSECOND, None)
        except ValueError:
            return None
    match = _DATE_TIME.fullmatch(text)
    if match is None:
        return None
    year, month, day, separator, hour, minute, second, point, fraction = match.groups()[:9]
    utc, sign, offset_hour, colon, offset_minute, zone_name = match.groups()[9:]
    hours, minutes, seconds = int(hour), int(minute), int(second or 0)
    offset_hours, offset_minutes = int(offset_hour or 0), int(offset_minute or 0)
    if hours > 23 or minutes > 59 or seconds > 60 or offset_hours > 23 or offset_minutes > 59:
        return None
    try:
        days = date(int(year), int(month), int(day)).toordinal() - _EPOCH_DAY
    except ValueError:
        return None
    # A leap second counts as the last instant of its minute.
    within_minute = min(seconds * SECOND + int((fraction or "")[:6].ljust(6, "0")), 60 * SECOND - 1)
    offset = (offset_hours * 60 + offset_minutes) * (-1 if sign == "-" else 1)
    micros = days * DAY + (hours * 60 + minutes - offset) * 60 * SECOND + within_minute

    flaw = None
    if not utc and not sign:
        flaw = "has no offset and was read as UTC"
    elif separator == " ":
        flaw = "has a space in place of T"
    elif second is None or point == "," or zone_name or (sign and not colon):
        flaw = "is not in RFC 3339 form"
    return EventTime(min(max(micros, EARLIEST), LATEST), flaw)


def parse_bound(text: str) -> int:
    """A time that a person typed: a date alone is midnight UTC, and a URL may have turned + into a space."""
    whole = f"{text}T00:00:00Z" if _DATE.fullmatch(text) else _SPACE_FOR_PLUS.sub(r"\1+\2", text)
    parsed = parse_event_time(whole)
    if parsed is None:
        raise ValueError("must be an ISO 8601 date or time, such as 2026-03-02 or 2026-03-02T08:15:00Z")
    return parsed.micros


@lru_cache(4_096)  # the assets and relations of one run share their times
def format_time(micros: int) -> str:
    moment = _EPOCH + timedelta(0, 0, micros)
    if micros % 1_000 == 0 and micros % SECOND:
        return moment.isoformat(timespec="milliseconds") + "Z"
    return moment.isoformat() + "Z"


def format_optional_time(micros: int | None) -> str | None:
    return None if micros is None else format_time(micros)


def order_of(micros: int, event: Key) -> EventOrder:
    return (micros + _ORDER_BIAS).to_bytes(8) + event


def time_of(order: EventOrder) -> int:
    return int.from_bytes(order[:8]) - _ORDER_BIAS


def event_of(order: EventOrder) -> Key:
    return order[8:]


def start_of(time: int) -> EventOrder:
    """The lowest event order at this time."""
    return order_of(time, bytes(16))

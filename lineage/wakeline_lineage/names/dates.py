"""Dates, timestamps and UUIDs in names."""

import re

YEAR, MONTH, DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
HOUR = r"(?:[01]\d|2[0-3])"

_SIXTY = r"[-_:.]?[0-5]\d"
_ZONE = rf"(?:_?Z|\+{HOUR}(?:[:_]?[0-5]\d)?|-{HOUR}:?[0-5]\d)"
# Spark writes a name in snake case, so an underscore may stand for any separator.
_TIME = (
    rf"(?:(?:_?T_?|[-_ .])?{HOUR}{_SIXTY}(?:{_SIXTY}(?:[.,]\d{{1,9}}|_?\d{{6}}|_?\d{{3}})?)?{_ZONE}?"
    rf"|T?{HOUR})"
)
_DATE = "|".join(f"{YEAR}{between}{MONTH}{between}{DAY}" for between in ("-", "_", r"\.", "/", ""))
TIMESTAMP = rf"(?:{_DATE}){_TIME}?"

_UNIX_TIME = r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?"  # from 2017 to 2033; other numbers are more likely ids
_UUID = r"[\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}"
_BARE_UUID = r"[\da-f]{12}4[\da-f]{3}[89ab][\da-f]{15}"  # only version 4, to tell it from most digests
_ONE_OFF = rf"(?:(?<![\da-z])(?:{_UUID}|{_BARE_UUID}|{_UNIX_TIME})|(?<!\d){TIMESTAMP})(?![\da-z])"
_SEPARATOR = r"[-_.:/ @#]"
_WITH_SEPARATOR = re.compile(
    rf"^(?:{_ONE_OFF}{_SEPARATOR}?)+|{_SEPARATOR}?(?:\({_ONE_OFF}\)|\[{_ONE_OFF}\]|{_ONE_OFF})",
    re.IGNORECASE | re.ASCII,
)


def without_dates(name: str) -> str:
    """Each goes with the separator before it, or at the start with the one after it. Never empty."""
    return _WITH_SEPARATOR.sub("", name) or name

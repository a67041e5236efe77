"""A stored message as one line of JSON Lines, which `send` reads back to the same id."""

import base64
import re
from contextlib import suppress

from wakeline_lineage.parse.messages import split_message
from wakeline_schemas.jsonscan import split_at_outer_commas
from wakeline_schemas.jsontext import BOM, loads

_RAW_KEY = "wakelineRawBase64"
# JSON allows a bare line break only between tokens.
_LINE_BREAK = re.compile(rb"[\r\n][ \t\r\n]*")
# Only counts and cursors may come before the list, so no event is taken for a page.
_PAGE_START = re.compile(rb'\s*+\{(?:\s*+"(?!event)\w++"\s*+:[^,{\[]*+,){0,8}\s*+"events"\s*+:\s*+(?=\[)')
_EVENT_TIME_KEY = re.compile(rb'\s*+"eventTime"')


def line_of(raw: bytes, *, is_json: bool) -> bytes:
    if is_json:
        line = raw.removeprefix(BOM).strip()
        if b"\n" in line or b"\r" in line:
            line = _LINE_BREAK.sub(b"", line)
        if line.startswith(b"{") and not _may_be_wrapped(line) and not _PAGE_START.match(line):
            return line
    if split_message(raw) != [raw]:
        raw = b"[" + raw + b"]"  # ingest takes the outer array off again
    return b'{"%s":"%s"}' % (_RAW_KEY.encode(), base64.b64encode(raw))


def message_of(line: bytes) -> bytes:
    """Undoes `line_of`. What only resembles a wrapped message stands for itself."""
    if _may_be_wrapped(line):
        with suppress(ValueError, TypeError):
            if isinstance(wrapper := loads(line), dict) and wrapper.keys() == {_RAW_KEY}:
                return base64.b64decode(wrapper[_RAW_KEY], validate=True)
    return line


def events_of_page(raw: bytes) -> list[bytes] | None:
    """The events of a saved reply, such as Marquez's `{"events": […], "totalCount": 3}`; else None."""
    if not (opening := _PAGE_START.match(raw)) or not raw.rstrip().endswith(b"}"):
        return None
    array, *others = split_at_outer_commas(raw[opening.end() :].rstrip()[:-1]) or [b""]
    if not array.rstrip().endswith(b"]") or any(map(_EVENT_TIME_KEY.match, others)):
        return None
    elements = array.strip()[1:-1].strip().removesuffix(b",")
    return split_message(b"[%b]" % elements) if elements else []


def _may_be_wrapped(line: bytes) -> bool:
    return _RAW_KEY.encode() in line[:64]

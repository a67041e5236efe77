"""Finds the events in a line of text: after a logger's prefix, or after a Kafka key."""

import re

from wakeline.sending.scanner import Lookahead, block_end, sound_end
from wakeline_schemas.jsontext import is_json

# Logs hold other JSON too: Spark's streaming progress has a runId, and an object named eventTime.
# An event that is escaped or in single quotes counts, so that it fails visibly.
_EVENT_SIGN = re.compile(
    rb"""["'](?:(?:schemaURL|wakelineRawBase64)%(is)b|eventTime%(is)b[^{]"""
    rb"""|eventType%(is)b\\?["'](?:START|RUNNING|COMPLETE|ABORT|FAIL|OTHER)\b"""
    rb"""|(?:run|job)%(is)b\{\s*+\\?["'](?:runId|name|facets))""" % {b"is": rb"""\\?["']\s*+:\s*+"""}
)
_CUT_IN_FIRST_KEY = re.compile(rb'\{\s*+"event(?:T[^{}]*+)?$')
_OBJECT_START = re.compile(rb"""\{\s*+(?:\\?["']|$)""")
# An object that goes on like this was closed too early, and its first part must not pass for the event.
_GOES_ON = re.compile(rb'\s*+(?:,\s*+"|\})')


def has_event_sign(raw: bytes) -> bool:
    return _EVENT_SIGN.search(raw) is not None


def events_in_line(text: Lookahead, line: bytes) -> tuple[list[bytes], int]:
    """The events, whole or broken, that start in the first unread line, and how many bytes that covers."""
    events, position = [], 0
    while opening := _OBJECT_START.search(line, position):
        start = opening.start()
        end = len(line) if position == 0 and is_json(line[start:]) else sound_end(text, start)
        if end is None or _GOES_ON.match(line, end):
            end = block_end(text, len(line), indent=0) if line[start:].strip() == b"{" else len(line)
        value = text.between(start, end).rstrip()
        if has_event_sign(value) or _CUT_IN_FIRST_KEY.match(value):
            events.append(value)
        position = end
    if not events and has_event_sign(line):  # the event's start is cut off
        events.append(line.removesuffix(b"\r"))
    return events, max(position, len(line))

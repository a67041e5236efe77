"""Cuts JSON Lines, arrays, indented events and logs into messages, changing no byte of one."""

import re
from collections.abc import Callable, Iterable, Iterator

from wakeline.sending.log_lines import events_in_line, has_event_sign
from wakeline.sending.scanner import CLOSER_OF, STRING, Lookahead, block_end, sound_end, value_end
from wakeline_lineage.parse.lines import events_of_page, message_of
from wakeline_schemas.jsontext import is_json
from wakeline_schemas.limits import MIB

# An array on a longer line is streamed without first checking that the whole line is sound.
_LONGEST_CHECKED_ARRAY_BYTES = 8 * MIB

_SCALAR = re.compile(rb"(?:" + STRING + rb"|[^,\]\n])*+")
_SEPARATORS = re.compile(rb"[ \t\r\n,]*+")
_GAP_IN_LINE = re.compile(rb"(?:[ \t\r,]|\xef\xbb\xbf)*+")
_TRAILING_COMMA = re.compile(rb",\s*+\]$")
# Unlike `[2026-03-04 01:00] INFO` and `{console.py:29} INFO`.
_JSON_START = re.compile(rb'\{\s*+(?:["}]|$)|\[\s*+(?:[\[\]{"]|(?:null|\d++)\s*+,\s|$)')


def split_messages(
    chunks: Iterable[bytes], on_skipped: Callable[[int], None] = lambda lines: None
) -> Iterator[bytes]:
    """Text that starts as JSON is all messages, so that damage shows. In a log, only events are."""
    text = Lookahead(iter(chunks))
    is_log: bool | None = None
    while text.byte_at(0):
        start = text.match_end(_GAP_IN_LINE, 0)
        if text.byte_at(start) in (b"\n", b""):
            text.take(start + 1)
            continue
        head = text.between(start, text.line_end(start, give_up_at=_LONGEST_CHECKED_ARRAY_BYTES))
        is_text = not _JSON_START.match(head)
        if is_log is None:
            is_log = is_text
        if not is_text and head.startswith(b"[") and _opens_array(text, start):
            text.take(start + 1)
            yield from _array_messages(text, on_skipped if is_log else None)
        elif is_log or (is_text and has_event_sign(head)):
            events, end = events_in_line(text, text.between(0, text.line_end(start)))
            lines = text.take(end).count(b"\n") + 1
            if not events:
                on_skipped(lines)
            # Whole events amid text show that a log follows, whatever came first.
            is_log = is_log or any(map(is_json, events))
            yield from _unwrapped(events)
        else:
            yield from _unwrapped(_take_messages(text, start))


def _unwrapped(messages: Iterable[bytes]) -> Iterator[bytes]:
    for message in messages:
        page = events_of_page(message)
        yield from [message_of(message)] if page is None else page


def _take_messages(text: Lookahead, start: int) -> Iterator[bytes]:
    """The objects that start in this line, then whatever is left of it as one broken message."""
    line_end = text.line_end(start)
    position = 0
    if not is_json(text.between(start, line_end)):
        while text.byte_at(start) == b"{" and (end := sound_end(text, start)):
            if end > line_end:
                yield text.take(end)[start:]
                return
            following = text.match_end(_GAP_IN_LINE, end)
            if text.byte_at(following) not in (b"{", b"\n", b""):
                break  # perhaps closed too early: its first part must not pass for the event
            yield text.between(start, end)
            position = start = following
        if text.between(start, line_end).strip() == b"{":
            line_end = block_end(text, line_end, indent=0 if position else start)
    if rest := text.take(line_end + 1)[position:].removesuffix(b"\n").removesuffix(b"\r"):
        yield rest


def _array_messages(text: Lookahead, on_skipped: Callable[[int], None] | None) -> Iterator[bytes]:
    """With `on_skipped` the array is part of a log, and may hold anything."""
    for element in _elements(text):
        if on_skipped is None or has_event_sign(element):
            yield element
        else:
            on_skipped(element.count(b"\n") + 1)


def _opens_array(text: Lookahead, start: int) -> bool:
    """False for a bad line that only starts like an array, and for `[]`: both are sent as they are."""
    line_end = text.line_end(start, give_up_at=_LONGEST_CHECKED_ARRAY_BYTES)
    if line_end > _LONGEST_CHECKED_ARRAY_BYTES:
        return True
    line = text.between(start, line_end).strip()
    if is_json(_TRAILING_COMMA.sub(b"]", line)):
        return line[1:-1].strip() != b""
    if not line.endswith((b"[", b"{", b",", b"}")):
        return False
    next_start = text.match_end(_SEPARATORS, line_end)
    next_end = text.line_end(next_start, give_up_at=_LONGEST_CHECKED_ARRAY_BYTES)
    next_line = text.between(next_start, next_end)
    if next_line.startswith(b"{") and is_json(next_line):
        # JSON Lines, unless the array visibly goes on or ends after it.
        after = text.match_end(_SEPARATORS, next_end)
        return text.byte_at(after) == b"]" or b"," in text.between(next_end, after)
    return next_line.startswith((b"{", b'"', b"]"))


def _elements(text: Lookahead) -> Iterator[bytes]:
    while True:
        gap = text.take(text.match_end(_SEPARATORS, 0))
        first = text.byte_at(0)
        if first in (b"]", b""):
            text.take(1)
            return
        end = value_end(text, 0) if first in CLOSER_OF else _scalar_end(text)
        if end is None:
            end = block_end(text, text.line_end(0), indent=len(gap.rpartition(b"\n")[2]))
        element = text.take(end).rstrip().removesuffix(b",")
        # The worker splits an outer array, and an array inside one must stay a single bad event.
        yield b"[" + element + b"]" if first == b"[" and is_json(element) else message_of(element)


def _scalar_end(text: Lookahead) -> int:
    match = _SCALAR.match(text.between(0, text.line_end(0, give_up_at=MIB)))
    return match.end() if match else 1

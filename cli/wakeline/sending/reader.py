"""Cuts a stream of JSON Lines, arrays and indented events into messages, changing no byte of one."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

from wakeline_lineage.parse.lines import message_of
from wakeline_schemas.jsontext import is_json
from wakeline_schemas.limits import MIB

# An array on a longer line is streamed without first checking that the whole line is sound.
_LONGEST_CHECKED_ARRAY_BYTES = 8 * MIB

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|' + _STRING + rb")*+")
_SCALAR = re.compile(rb"(?:" + _STRING + rb"|[^,\]\n])*+")
_INDENT = re.compile(rb"(?:[ \t\r]|\xef\xbb\xbf)*+")
_SEPARATORS = re.compile(rb"[ \t\r\n,]*+")
_CLOSER_OF = {b"{": b"}", b"[": b"]"}
_MAY_PRECEDE_NESTED_VALUE = {b"{": (b":",), b"[": (b"[", b",")}


def split_messages(chunks: Iterable[bytes]) -> Iterator[bytes]:
    text = _Lookahead(iter(chunks))
    while text.byte_at(0):
        start = text.match_end(_INDENT, 0)
        if text.byte_at(start) in (b"\n", b""):
            text.take(start + 1)
        elif text.byte_at(start) == b"[" and _opens_array(text, start):
            text.take(start + 1)
            yield from _elements(text)
        else:
            yield message_of(_take_message(text, start))


class _Lookahead:
    """The unread bytes, fetched as they are asked for. Positions count from the first unread byte."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = bytearray()

    def _fetch(self) -> bool:
        chunk = next(self._chunks, None)
        self._buffer += chunk or b""
        return chunk is not None

    def between(self, start: int, end: int) -> bytes:
        return bytes(self._buffer[start:end])

    def byte_at(self, position: int) -> bytes:
        while position >= len(self._buffer) and self._fetch():
            pass
        return self.between(position, position + 1)

    def line_end(self, start: int, give_up_at: int | None = None) -> int:
        while (end := self._buffer.find(b"\n", start)) < 0:
            start = len(self._buffer)
            if (give_up_at is not None and start > give_up_at) or not self._fetch():
                return start
        return end

    def match_end(self, pattern: re.Pattern[bytes], start: int) -> int:
        """Where a pattern of repeated parts stops, however the chunks fall."""
        while True:
            match = pattern.match(self._buffer, start)
            start = match.end() if match else start
            known_bytes = len(self._buffer)
            rest = self.between(start, start + len(BOM_UTF8))
            if pattern is _UP_TO_BRACKET and rest.startswith(b'"'):
                # Inside a string. Doubling keeps a huge one from being scanned again for each chunk.
                self.line_end(start, give_up_at=2 * known_bytes)
            elif BOM_UTF8.startswith(rest):  # at the end of what is known, or inside a byte order mark
                self.byte_at(known_bytes)
            if len(self._buffer) == known_bytes:
                return start

    def take(self, count: int) -> bytes:
        taken = self.between(0, count)
        del self._buffer[:count]
        return taken


def _take_message(text: _Lookahead, start: int) -> bytes:
    line_end = text.line_end(start)
    line = text.between(start, line_end)
    if line.startswith(b"{") and not is_json(line):
        end = _value_end(text, start)
        if end is not None and end > line_end and is_json(text.between(start, end)):
            event = text.take(end)[start:]
            if text.byte_at(0) == b",":
                text.take(1)
            return event
        if line.strip() == b"{":
            line_end = _block_end(text, line_end, indent=start)
    return text.take(line_end + 1).removesuffix(b"\n").removesuffix(b"\r")


def _opens_array(text: _Lookahead, start: int) -> bool:
    """False for a bad line that only starts like an array, and for `[]`: both are sent as they are."""
    line_end = text.line_end(start, give_up_at=_LONGEST_CHECKED_ARRAY_BYTES)
    if line_end > _LONGEST_CHECKED_ARRAY_BYTES:
        return True
    line = text.between(start, line_end).strip()
    if is_json(line):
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


def _elements(text: _Lookahead) -> Iterator[bytes]:
    while True:
        gap = text.take(text.match_end(_SEPARATORS, 0))
        first = text.byte_at(0)
        if first in (b"]", b""):
            text.take(1)
            return
        end = _value_end(text, 0) if first in _CLOSER_OF else _scalar_end(text)
        if end is None:
            end = _block_end(text, text.line_end(0), indent=len(gap.rpartition(b"\n")[2]))
        element = text.take(end).rstrip().removesuffix(b",")
        # The worker splits an outer array, and an array inside one must stay a single bad event.
        yield b"[" + element + b"]" if first == b"[" and is_json(element) else message_of(element)


def _scalar_end(text: _Lookahead) -> int:
    match = _SCALAR.match(text.between(0, text.line_end(0, give_up_at=MIB)))
    return match.end() if match else 1


def _value_end(text: _Lookahead, start: int) -> int | None:
    """Just past the bracket that closes the one at `start`; None as soon as it is plain that none does."""
    open_brackets = [text.byte_at(start)]
    position = start + 1
    while open_brackets:
        bracket_at = text.match_end(_UP_TO_BRACKET, position)
        bracket = text.byte_at(bracket_at)
        if bracket in _CLOSER_OF:
            before = text.between(position - 1, bracket_at).rstrip()[-1:]
            if before not in _MAY_PRECEDE_NESTED_VALUE[open_brackets[-1]]:
                return None
            open_brackets.append(bracket)
        elif bracket != _CLOSER_OF[open_brackets.pop()]:
            return None
        position = bracket_at + 1
    return position


def _block_end(text: _Lookahead, end: int, indent: int) -> int:
    """The end of a broken indented event, by its layout: the deeper lines, then its closing brace."""
    position = end
    while text.byte_at(position):
        start = text.match_end(_INDENT, position + 1)
        is_deeper = start - (position + 1) > indent
        position = text.line_end(start)
        line = text.between(start, position)
        if not line:
            continue
        if not is_deeper:
            return (position if line.rstrip() == b"}" else start + 1) if line.startswith(b"}") else end
        if line.startswith(b"{") and b'"eventTime"' in line and is_json(line):
            break
        end = position
    return end

"""Finds where a JSON value ends in a stream of bytes, also when the value is broken.

Unlike `wakeline_schemas.jsonscan`, it ends a string at a line break, so that one cut line spares the next.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from wakeline_schemas.jsontext import is_json

STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|' + STRING + rb")*+")
INDENT = re.compile(rb"(?:[ \t\r]|\xef\xbb\xbf)*+")
CLOSER_OF = {b"{": b"}", b"[": b"]"}
_MAY_PRECEDE_NESTED_VALUE = {b"{": (b":",), b"[": (b"[", b",")}


class Lookahead:
    """The unread bytes, fetched as they are asked for. Positions count from the first unread byte."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = bytearray()
        self.taken_bytes = 0
        # Brackets that the last failed scan left open, by offset in the stream: none is scanned from again.
        self.unclosed: set[int] = set()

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
        self.taken_bytes += len(taken)
        return taken


def sound_end(text: Lookahead, start: int) -> int | None:
    """The end of the object or array at `start`, if it is valid JSON."""
    end = value_end(text, start)
    return end if end is not None and is_json(text.between(start, end)) else None


def value_end(text: Lookahead, start: int) -> int | None:
    """Just past the bracket that closes the one at `start`; None as soon as it is plain that none does."""
    if text.taken_bytes + start in text.unclosed:
        return None
    open_brackets = [(text.byte_at(start), start)]
    position = start + 1
    while open_brackets:
        bracket_at = text.match_end(_UP_TO_BRACKET, position)
        bracket = text.byte_at(bracket_at)
        innermost = open_brackets[-1][0]
        if bracket in CLOSER_OF:
            before = text.between(position - 1, bracket_at).rstrip()[-1:]
            if before not in _MAY_PRECEDE_NESTED_VALUE[innermost]:
                break
            open_brackets.append((bracket, bracket_at))
        elif bracket == CLOSER_OF[innermost]:
            open_brackets.pop()
        else:
            break
        position = bracket_at + 1
    if len(open_brackets) > 1:
        text.unclosed = {text.taken_bytes + at for _, at in open_brackets}
    return None if open_brackets else position


def block_end(text: Lookahead, end: int, indent: int) -> int:
    """The end of a broken indented event, by its layout: the deeper lines, then its closing brace."""
    position = end
    while text.byte_at(position):
        start = text.match_end(INDENT, position + 1)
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

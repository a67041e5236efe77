"""Measures and cuts JSON text without parsing it, for text that is too large, too deep or broken."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, compress, islice, tee
from operator import not_

# An unclosed string runs to the end of the text.
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
# Ends outside a string. Its bound keeps a text of millions of strings from taking gigabytes.
_STRETCH = re.compile(rb'(?:[^"]++|%b){1,20000}+' % _STRING.pattern, re.DOTALL)
_TOKEN = re.compile(rb"%b|[\[{]+|[\]}]+|," % _STRING.pattern, re.DOTALL)
_NOT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b"[]{},")
_DEPTH_STEPS = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")


def has_more_values(raw: bytes, limit: int) -> bool:
    """A comma or an opening bracket comes before each value."""

    def count(text: bytes) -> int:
        return sum(map(text.count, b",[{"))

    if len(raw) <= limit or count(raw) <= limit:
        return False
    return any(total > limit for total in accumulate(map(count, _punctuation(raw))))


def has_more_elements(array: bytes, limit: int) -> bool:
    steps, same_steps = tee(chain.from_iterable(map(_depth_steps, _punctuation(array))))
    depths_of_commas = compress(accumulate(steps), map(not_, same_steps))
    outer_commas = filter((1).__eq__, depths_of_commas)
    return any(islice(outer_commas, limit - 1, None))


def is_deeper(raw: bytes, limit: int) -> bool:
    if raw.count(b"[") + raw.count(b"{") <= limit:
        return False
    brackets = b"".join(_punctuation(raw)).replace(b",", b"")
    if (brackets.count(b"[") + brackets.count(b"{")) * 2 != len(brackets):
        return False  # cut short, which a parser reports
    return any(map(limit.__lt__, accumulate(_depth_steps(brackets))))


def split_at_outer_commas(text: bytes) -> list[bytes]:
    """Empty if the brackets do not add up."""
    pieces, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        first = text[token.start()]
        if first in b"[{":
            depth += token.end() - token.start()
        elif first in b"]}":
            depth -= token.end() - token.start()
            if depth < 0:
                return []
        elif first in b"," and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:]] if depth == 0 else []


def _punctuation(raw: bytes) -> Iterator[bytes]:
    """The brackets and commas outside strings, a stretch at a time."""
    for stretch in _STRETCH.finditer(raw):
        yield _STRING.sub(b"", stretch[0]).translate(None, _NOT_PUNCTUATION)


def _depth_steps(punctuation: bytes) -> memoryview:
    """1 for an opening bracket, -1 for a closing one and 0 for a comma."""
    return memoryview(punctuation.translate(_DEPTH_STEPS)).cast("b")

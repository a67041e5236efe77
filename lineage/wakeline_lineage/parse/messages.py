"""A message holds one event, or a JSON array of them."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_BATCH_EVENTS

_WHITESPACE = b" \t\r\n"
_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")
_TOKEN = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{]+|[\]}]+|,', re.DOTALL)
_slice_decoder = msgspec.json.Decoder(list[msgspec.Raw])


def is_array(raw: bytes) -> bool:
    return _ARRAY_START.match(raw) is not None


def is_overlong_array(raw: bytes) -> bool:
    """Whether it has more elements than a batch may. Splitting it to see could take gigabytes."""
    if not is_array(raw) or raw.count(b",") < MAX_BATCH_EVENTS:
        return False
    try:
        return bool(msgspec.structs.astuple(_first_elements_decoder().decode(raw))[-1])
    except (ValueError, RecursionError):
        commas = (token for token, depth in _tokens(raw) if depth == 1 and token[0] == b",")
        return any(islice(commas, MAX_BATCH_EVENTS - 1, None))


@cache
def _first_elements_decoder() -> "msgspec.json.Decoder[Any]":
    """Takes one element more than a batch may have, and skips the rest without keeping anything."""
    fields = [(f"element{number}", msgspec.Raw, None) for number in range(MAX_BATCH_EVENTS + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("FirstElements", fields, array_like=True))


def _tokens(text: bytes) -> Iterator[tuple[re.Match[bytes], int]]:
    """Each string, comma and run of brackets, with the depth after it."""
    depth = 0
    for token in _TOKEN.finditer(text):
        first = text[token.start()]
        if first in b"[{":
            depth += token.end() - token.start()
        elif first in b"]}":
            depth -= token.end() - token.start()
        yield token, depth


def split_message(raw: bytes) -> list[bytes]:
    """The bytes of each event in a message. What is not a whole, non-empty array stays in one piece."""
    if not is_array(raw):
        return [raw]
    try:
        elements = [bytes(element) for element in _slice_decoder.decode(raw)]
    except (ValueError, RecursionError):
        elements = _scan_elements(raw.removeprefix(jsontext.BOM).strip(_WHITESPACE))
    return elements or [raw]


def _scan_elements(array: bytes) -> list[bytes]:
    """Split on the outer commas alone, so that one element that a parser refuses costs only itself."""
    if not array.endswith(b"]"):
        return []
    body = array[1:-1]
    elements = []
    depth = start = 0
    for token, depth in _tokens(body):
        if depth < 0:
            return []
        if depth == 0 and token[0] == b",":
            elements.append(body[start : token.start()].strip(_WHITESPACE))
            start = token.end()
    elements.append(body[start:].strip(_WHITESPACE))
    return elements if depth == 0 and all(map(_is_one_value, elements)) else []


def _is_one_value(element: bytes) -> bool:
    if element.startswith(b"{") and element.endswith(b"}"):
        return True
    if jsontext.has_too_many_values(element):  # it fails by itself, unparsed
        return True
    try:
        jsontext.loads(element)
    except jsontext.NotJsonError:
        return False
    except jsontext.TooDeepError:
        pass
    return True

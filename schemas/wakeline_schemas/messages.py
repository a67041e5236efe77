"""A message holds one event, or a JSON array of them."""

import re

import msgspec

from wakeline_schemas import jsontext

_WHITESPACE = b" \t\r\n"
_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")
_TOKEN = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{]+|[\]}]+|,', re.DOTALL)
_slice_decoder = msgspec.json.Decoder(list[msgspec.Raw])


def is_array(raw: bytes) -> bool:
    return _ARRAY_START.match(raw) is not None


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
    for token in _TOKEN.finditer(body):
        first = body[token.start()]
        if first in b"[{":
            depth += token.end() - token.start()
        elif first in b"]}":
            depth -= token.end() - token.start()
            if depth < 0:
                return []
        elif first == ord(",") and depth == 0:
            elements.append(body[start : token.start()].strip(_WHITESPACE))
            start = token.end()
    elements.append(body[start:].strip(_WHITESPACE))
    return elements if depth == 0 and all(map(_is_one_value, elements)) else []


def _is_one_value(element: bytes) -> bool:
    if element.startswith(b"{") and element.endswith(b"}"):
        return True
    try:
        jsontext.loads(element)
    except jsontext.NotJsonError:
        return False
    except jsontext.TooDeepError:
        pass
    return True

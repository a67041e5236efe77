"""A message holds one event, or a JSON array of them."""

import re
from contextlib import suppress

import msgspec

from wakeline_schemas import jsonscan, jsontext
from wakeline_schemas.limits import MAX_BATCH_EVENTS

_WHITESPACE = b" \t\r\n"
_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")
# Splitting costs some 50 bytes an element. The largest batch of real events has fewer commas.
_COMMAS_SAFE_TO_SPLIT = 2_000_000
_slice_decoder = msgspec.json.Decoder(list[msgspec.Raw])


def is_overlong_array(raw: bytes) -> bool:
    """Whether it has more elements than a batch may. Splitting it to see could take gigabytes."""
    if not _ARRAY_START.match(raw) or (commas := raw.count(b",")) < MAX_BATCH_EVENTS:
        return False
    if commas <= _COMMAS_SAFE_TO_SPLIT:
        with suppress(ValueError, RecursionError):
            return len(_slice_decoder.decode(raw)) > MAX_BATCH_EVENTS
    return jsonscan.has_more_elements(raw, MAX_BATCH_EVENTS)


def split_message(raw: bytes) -> list[bytes]:
    """The bytes of each event in a message. What is not a whole, non-empty array stays in one piece."""
    if not _ARRAY_START.match(raw):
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
    elements = [piece.strip(_WHITESPACE) for piece in jsonscan.split_at_outer_commas(array[1:-1])]
    return elements if all(map(_is_one_value, elements)) else []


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

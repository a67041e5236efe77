"""Fits a reply into an assistant's context, and says what was cut."""

from collections.abc import Mapping
from typing import Any

from wakeline_schemas.jsontext import dumps

LONGEST_REPLY_CHARS = 40_000

# The most items of a list and characters of a text, tried in turn until the reply fits.
_CUTS = ((200, 4_000), (100, 1_000), (50, 1_000), (25, 500), (10, 500), (3, 300), (1, 200), (0, 200))
_NAMED_CUTS = 10


def bounded_json(reply: Mapping[str, Any]) -> str:
    """Lists keep their first items, which every answer ranks highest."""
    text = dumps(reply).decode()
    for most_items, most_chars in _CUTS:
        if len(text) <= LONGEST_REPLY_CHARS:
            break
        cuts: list[str] = []
        short = {key: _cut(value, key, most_items, most_chars, cuts) for key, value in reply.items()}
        cuts.sort(key=len)  # the outermost first
        message = f"The reply was too long, and keeps only {'; '.join(cuts[:_NAMED_CUTS])}. Ask for less."
        caveats = [
            *_cut(reply.get("caveats", []), "", 20, 500, []),
            {"kind": "shortened", "message": message},
        ]
        text = dumps(short | {"caveats": caveats}).decode()
    return text


def _cut(value: Any, path: str, most_items: int, most_chars: int, cuts: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _cut(each, f"{path}.{key}", most_items, most_chars, cuts) for key, each in value.items()}
    if isinstance(value, list):
        if len(value) > most_items:
            cuts.append(f"{most_items} of the {len(value):,} items of {path}")
        kept = enumerate(value[:most_items])
        return [_cut(each, f"{path}[{index}]", most_items, most_chars, cuts) for index, each in kept]
    if isinstance(value, str) and len(value) > most_chars:
        cuts.append(f"{most_chars:,} of the {len(value):,} characters of {path}")
        return value[:most_chars] + "..."
    return value

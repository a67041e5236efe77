"""Which problems subscribers are told of: each once, and again only after it has ended."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from wakeline_schemas.ids import Key


class News(NamedTuple):
    """Each has the identities of problems."""

    begun: list[Key]
    ended: list[Key]
    announced: list[Key]  # afterwards


def news_of(announced: Set[Key], problems: Mapping[Key, int], since: int, held: Set[Key]) -> News:
    """`problems` has the time of each. An old one waits until it shows again, as when a test is rerun."""
    begun = [key for key, at in problems.items() if key not in announced and key not in held and at >= since]
    ended = sorted(announced - problems.keys())
    return News(begun, ended, sorted({*announced, *begun}.difference(ended)))

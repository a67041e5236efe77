"""Suggestions for a name that is not known."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_SUGGESTED = 5
_COMPARED_CHARS = 100  # comparing is quadratic


def nearest(name: str, known: Iterable[str]) -> list[str]:
    by_start = {each[:_COMPARED_CHARS].casefold(): each for each in sorted(known)}
    close = get_close_matches(name[:_COMPARED_CHARS].casefold(), by_start, _MOST_SUGGESTED, cutoff=0)
    return [by_start[each] for each in close]


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence after a space, or nothing."""
    names = nearest(name, known)
    return f" The nearest: {', '.join(names)}." if names else ""

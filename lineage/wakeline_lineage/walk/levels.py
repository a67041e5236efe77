"""Following links one level at a time, so that each level costs one query and a circle of links ends."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

MOST_LEVELS = 100


class Levels(Generic[Item]):
    """Loop over it, and call `go_to` with what each level leads to. What stays `ahead` was not followed."""

    def __init__(self, starts: Iterable[Item], most: int = MOST_LEVELS) -> None:
        self._most = most
        self.ahead = set(starts)
        self.seen = set(self.ahead)

    def __iter__(self) -> Iterator[set[Item]]:
        for _ in range(self._most):
            if not self.ahead:
                return
            yield self.ahead

    def go_to(self, found: Iterable[Item]) -> None:
        self.ahead = set(found) - self.seen
        self.seen |= self.ahead

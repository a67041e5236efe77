"""Which paths of current lineage would break if some assets were ignored."""

from collections import defaultdict
from collections.abc import Set
from itertools import islice
from typing import NamedTuple

from wakeline_schemas.ids import Key
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.neighbours import flows_at


class Cut(NamedTuple):
    source: Key
    through: Key  # the first ignored asset on the way
    target: Key


class _Flow:
    def __init__(self, ignored: Set[Key]) -> None:
        self._ignored = ignored
        self._sources = defaultdict[Key, set[Key]](set)
        self._targets = defaultdict[Key, set[Key]](set)

    def add(self, source: Key, target: Key) -> None:
        self._sources[target].add(source)
        self._targets[source].add(target)

    def ends(self, through: Key) -> tuple[set[Key], set[Key]]:
        """The assets that stay: those just before it, and the first after it on each path."""
        sources = {each for each in self._sources[through] if each not in self._ignored}
        reached: set[Key] = set()
        waiting = [through] if sources else []
        while waiting:
            new = self._targets[waiting.pop()] - reached
            reached |= new
            waiting += [each for each in new if each in self._ignored]
        return sources, {each for each in reached if each not in self._ignored}


async def find_cuts(generation: Generation, ignored: list[Key], most: int) -> tuple[int, list[Cut]]:
    """How many there are, and the first few."""
    by_jobs, by_feeds = _Flow(keys := set(ignored)), _Flow(keys)
    async for relation_type, source, target in flows_at(generation.relations, ignored):
        (by_feeds if relation_type == "feeds" else by_jobs).add(source, target)
    total, cuts = 0, list[Cut]()
    for through in ignored:
        for flow in (by_jobs, by_feeds):  # `feeds` mostly repeats what the jobs say
            sources, targets = flow.ends(through)
            if count := len(sources) * len(targets) - len(sources & targets):
                total += count
                ordered = sorted(targets)
                paths = (Cut(a, through, b) for a in sorted(sources) for b in ordered if a != b)
                cuts += islice(paths, most - len(cuts))
                break
    return total, cuts

"""What a process remembers of current lineage. Before a walk it forgets what folds have touched since."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal, get_args

from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.graph.invalidations import Fence, InvalidationLog

Topic = Literal["asset", "relation", "flows into", "flows out of", "links into", "links out of", "retired"]

_TOPICS = get_args(Topic)
_CACHE_BYTES = 48 * MIB


class GraphCache:
    def __init__(self, touches: InvalidationLog) -> None:
        self.facts: WeightedCache[tuple[Topic, Key], Any] = WeightedCache(_CACHE_BYTES)
        self.revision = 0
        self._invalidations = touches
        self._generation, self._fence = 0, Fence(0, None)
        self._revising = asyncio.Lock()

    async def as_of(self, generation: int, fence: Fence, revision_when_read: int) -> "CacheView":
        """Holds nothing that is older than `fence`."""
        async with self._revising:
            is_overtaken = self.revision != revision_when_read and fence.folds < self._fence.folds
            if generation != self._generation:
                self._revise(generation, fence, None)
            elif fence != self._fence and not is_overtaken:
                self._revise(generation, fence, await self._invalidations.between(self._fence, fence))
            return CacheView(self)

    def _revise(self, generation: int, fence: Fence, touched: set[Key] | None) -> None:
        self._generation, self._fence, self.revision = generation, fence, self.revision + 1
        if touched is None:
            self.facts = WeightedCache(_CACHE_BYTES)
        for key in touched or ():
            for topic in _TOPICS:
                self.facts.discard((topic, key))


class CacheView:
    """One walk's use of a memory. It ends at the next revision, which the walk's reads may predate."""

    def __init__(self, cache: GraphCache | None = None) -> None:
        self._cache = cache
        self._revision = cache.revision if cache else 0

    def known(self, topic: Topic, keys: Iterable[Key]) -> dict[Key, Any]:
        if self._cache is None or self._cache.revision != self._revision:
            return {}
        get = self._cache.facts.get
        return {key: fact for key in keys if (fact := get((topic, key))) is not None}

    def keep(self, topic: Topic, key: Key, fact: object, weight: int) -> None:
        if self._cache is not None and self._cache.revision == self._revision:
            self._cache.facts.put((topic, key), fact, weight + 300)

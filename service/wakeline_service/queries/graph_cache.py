"""A cache of current lineage. Before a walk it drops what folds have changed since."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter
from typing import Any, Literal, get_args

from cachetools import LRUCache

from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_service.fold.runner import FoldRunner
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.invalidations import InvalidationLog
from wakeline_store.mongo.meta import Fence

Topic = Literal[
    "asset",
    "relation",
    "lineages into",
    "lineages out of",
    "links into",
    "links out of",
    "aliases",
    "retired",
    "spellings",
    "last run",
    "run status",
]

_TOPICS = get_args(Topic)
_CACHE_BYTES = 48 * MIB


class GraphCache:
    def __init__(self, folds: FoldRunner, generations: Generations, invalidations: InvalidationLog) -> None:
        self._folds, self._generations = folds, generations
        self.facts = LRUCache[tuple[Topic, Key], tuple[Any, int]](_CACHE_BYTES, itemgetter(1))
        self.revision = 0
        self._invalidations = invalidations
        self._generation, self._fence = 0, Fence(0, None)
        self._revising = asyncio.Lock()

    async def up_to_date(self) -> tuple[Generation, "CacheView"]:
        """The graph with every event that is processed by now, and what is cached of it."""
        revision = self.revision
        generation, fence = await self._folds.folded_with_fence()
        if fence is None:
            generation, fence, _ = await self._generations.active_after_outbox()
        return generation, await self._as_of(generation.number, fence, revision)

    async def _as_of(self, generation: int, fence: Fence, revision_when_read: int) -> "CacheView":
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
            self.facts = LRUCache(_CACHE_BYTES, itemgetter(1))
        for key in touched or ():
            for topic in _TOPICS:
                self.facts.pop((topic, key), None)


class CacheView:
    """One walk's use of the cache. It ends at the next revision, which the walk's reads may predate."""

    def __init__(self, cache: GraphCache | None = None) -> None:
        self._cache = cache
        self._revision = cache.revision if cache else 0

    def known(self, topic: Topic, keys: Iterable[Key]) -> dict[Key, Any]:
        if self._cache is None or self._cache.revision != self._revision:
            return {}
        get = self._cache.facts.get
        return {key: fact[0] for key in keys if (fact := get((topic, key))) is not None}

    def known_since_last_fold(self, topic: Topic, keys: Iterable[Key]) -> dict[Key, Any]:
        facts = self.known(topic, keys)
        return {key: fact for key, (revision, fact) in facts.items() if revision == self._revision}

    def keep_until_next_fold(self, topic: Topic, key: Key, fact: object, weight: int) -> None:
        """For what depends on runs, whose changes a fold does not list."""
        self.keep(topic, key, (self._revision, fact), weight)

    def keep(self, topic: Topic, key: Key, fact: object, weight: int) -> None:
        if self._cache is not None and self._cache.revision == self._revision:
            with suppress(ValueError):  # larger than the whole cache
                self._cache.facts[topic, key] = (fact, weight + 300)

"""What a process remembers of current lineage. Before a walk it forgets what folds have touched since."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal, get_args

from wakeline_schemas.cache import WeightedCache
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.graph.invalidations import Fence, Touches

Topic = Literal["asset", "relation", "flows into", "flows out of", "links into", "links out of", "retired"]

_TOPICS = get_args(Topic)
_MEMORY_BYTES = 48 * MIB


class Memory:
    def __init__(self, touches: Touches) -> None:
        self.facts: WeightedCache[tuple[Topic, Key], Any] = WeightedCache(_MEMORY_BYTES)
        self.revision = 0
        self._touches = touches
        self._generation, self._fence = 0, Fence(0, None)
        self._revising = asyncio.Lock()

    async def as_of(self, generation: int, fence: Fence, revision_when_read: int) -> "Recall":
        """Holds nothing that is older than `fence`."""
        async with self._revising:
            is_overtaken = self.revision != revision_when_read and fence.folds < self._fence.folds
            if generation != self._generation:
                self._revise(generation, fence, None)
            elif fence != self._fence and not is_overtaken:
                self._revise(generation, fence, await self._touches.between(self._fence, fence))
            return Recall(self)

    def _revise(self, generation: int, fence: Fence, touched: set[Key] | None) -> None:
        self._generation, self._fence, self.revision = generation, fence, self.revision + 1
        if touched is None:
            self.facts = WeightedCache(_MEMORY_BYTES)
        for key in touched or ():
            for topic in _TOPICS:
                self.facts.discard((topic, key))


class Recall:
    """One walk's use of a memory. It ends at the next revision, which the walk's reads may predate."""

    def __init__(self, memory: Memory | None = None) -> None:
        self._memory = memory
        self._revision = memory.revision if memory else 0

    def known(self, topic: Topic, keys: Iterable[Key]) -> dict[Key, Any]:
        if self._memory is None or self._memory.revision != self._revision:
            return {}
        get = self._memory.facts.get
        return {key: fact for key in keys if (fact := get((topic, key))) is not None}

    def keep(self, topic: Topic, key: Key, fact: object, weight: int) -> None:
        if self._memory is not None and self._memory.revision == self._revision:
            self._memory.facts.put((topic, key), fact, weight + 300)

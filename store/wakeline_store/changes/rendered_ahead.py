"""Renders a fold's changes while MongoDB is still writing the fold, for the reader that waits for them."""

import asyncio

from wakeline_schemas.limits import MIB
from wakeline_store.changes.blocks import Entry, entries_of
from wakeline_store.mongo.connection import Document
from wakeline_store.slicing import in_slices

_MOST_BYTES = 24 * MIB


class RenderedAhead:
    """Blocks are known by their seed. It is random, and a block loses it with any change."""

    def __init__(self) -> None:
        self._waiting: dict[bytes, Document] = {}
        self._ready: dict[bytes, list[Entry]] = {}
        self._task: asyncio.Task[None] | None = None

    def start(self, blocks: list[Document]) -> None:
        """Forgets those of the fold before."""
        self._waiting, self._ready = {block["seed"]: block for block in blocks if "seed" in block}, {}
        self._task = asyncio.create_task(self._render(list(self._waiting)))

    def entries_of(self, block: Document) -> list[Entry]:
        seed = block.get("seed", b"")
        self._waiting.pop(seed, None)
        return self._ready.pop(seed, None) or entries_of(block)

    async def _render(self, seeds: list[bytes]) -> None:
        room = _MOST_BYTES
        async for seed in in_slices(seeds):
            if (block := self._waiting.pop(seed, None)) and room > 0:
                self._ready[seed] = entries_of(block)
                room -= sum(len(entry.body) for entry in self._ready[seed])

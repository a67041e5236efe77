"""Inserts that arrive together share one write, and so one wait for the journal and the majority."""

import asyncio

from wakeline_store.mongo.connection import Collection, Document, insert_absent

# So that a write on a dead connection holds up no later ones.
_LONGEST_WAIT_SECONDS = 0.05


class SharedInserts:
    """An insert starts at once if none is under way. Else it goes with all others that come meanwhile."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._gathered: list[Document] = []
        self._last: asyncio.Task[list[Document]] | None = None

    async def insert_absent(self, documents: list[Document]) -> list[Document]:
        """Returns those of the documents whose id was taken."""
        if not documents:
            return []
        if not self._gathered or self._last is None:
            self._last = asyncio.create_task(self._write(after=self._last))
            # All its callers may have given up.
            self._last.add_done_callback(lambda task: task.cancelled() or task.exception())
        self._gathered += documents
        taken = set(map(id, await asyncio.shield(self._last)))
        return [document for document in documents if id(document) in taken]

    async def _write(self, after: asyncio.Task[list[Document]] | None) -> list[Document]:
        if after and not after.done():
            await asyncio.wait([after], timeout=_LONGEST_WAIT_SECONDS)
        del after  # or a failure's traceback would keep every write of an outage, each through the next
        documents, self._gathered = self._gathered, []
        return await insert_absent(self._collection, documents)

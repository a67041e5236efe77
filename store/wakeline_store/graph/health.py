"""The `health` collection: each asset's state at its last check.

It outlives a rebuild, because it also records what subscribers were told.
"""

from collections.abc import Container
from typing import ClassVar

import msgspec
from pymongo import ReplaceOne

from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.paging import sparse_index
from wakeline_store.mongo.transaction import Transaction


class StoredHealth(msgspec.Struct, gc=False):
    key: Key
    type: AssetType
    state: HealthState
    due_at: int | None = None  # only while that is still to come
    other_names: list[Key] = []
    listed: Key | None = None  # a digest of its rows in `problems`
    announced: list[Key] = []  # the identities of those of its problems that are in the change log
    is_held: bool = False  # it is late, which is not announced while events may be waiting
    held_back_writer: Key | None = None  # the task that writes it, if a failed task keeps that from running
    is_faulty: bool = False  # its last check failed


_CODEC = Codec(StoredHealth, key="_id", is_held="held", is_faulty="faulty")


class HealthStates(StateCollection[StoredHealth]):
    INDEXES: ClassVar = [*map(sparse_index, ("dueAt", "held", "heldBackWriter", "faulty"))]

    def to_document(self, state: StoredHealth) -> Document:
        return _CODEC.document(state, {})

    def from_document(self, document: Document) -> StoredHealth:
        return _CODEC.state(document)

    async def held_back_writers(self) -> dict[Key, Key]:
        rows = await self.documents({"heldBackWriter": {"$exists": True}}, projection=["heldBackWriter"])
        return {row["_id"]: row["heldBackWriter"] for row in rows}

    async def has_held(self) -> bool:
        return bool(await self._keys({"held": True}, 1))

    async def due(self, moment: int, limit: int, *, with_held: bool) -> list[Key]:
        overdue = {"dueAt": {"$lt": moment}}
        return await self._keys({"$or": [overdue, {"held": True}]} if with_held else overdue, limit)

    async def count_due(self, moment: int) -> int:
        return await self.collection.count_documents({"dueAt": {"$lt": moment}}, maxTimeMS=QUERY_TIMEOUT_MS)

    async def count_faulty(self) -> int:
        return await self.collection.count_documents({"faulty": True}, maxTimeMS=QUERY_TIMEOUT_MS)

    async def save(
        self, rows: dict[Key, StoredHealth | None], stored: Container[Key], transaction: Transaction
    ) -> None:
        """None removes a row."""
        collection = self.collection
        documents = {key: self.to_document(row) for key, row in rows.items() if row}
        if inserts := [document for key, document in documents.items() if key not in stored]:
            await transaction.write(lambda session: collection.insert_many(inserts, session=session))
        if updates := [ReplaceOne({"_id": key}, new) for key, new in documents.items() if key in stored]:
            await transaction.write(lambda session: collection.bulk_write(updates, session=session))
        if gone := [key for key in rows if key not in documents]:
            await transaction.write(lambda s: collection.delete_many({"_id": {"$in": gone}}, session=s))

    async def _keys(self, match: Document, limit: int = 0) -> list[Key]:
        return [row["_id"] for row in await self.documents(match, projection=["_id"], limit=limit)]

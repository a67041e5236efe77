"""The `touches` collection: which assets and relations each of the latest folds changed.

It lets a process keep what it has read of the graph. A transaction with no entry may have changed anything.
"""

from pymongo import IndexModel

from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Database
from wakeline_store.mongo.meta import Fence
from wakeline_store.mongo.transaction import Transaction

_KEPT_FOLDS = 256
_MOST_KEYS = 5_000
_KEY_BYTES = 16


class InvalidationLog:
    def __init__(self, database: Database) -> None:
        self._collection = database["touches"]

    async def create(self) -> None:
        await self._collection.create_indexes([IndexModel("_id")])

    async def record(self, before: Fence, after: Fence, keys: set[Key], transaction: Transaction) -> None:
        if len(keys) <= _MOST_KEYS:
            slot = {"_id": after.folds % _KEPT_FOLDS}
            entry = {"follows": before.mark, "mark": after.mark, "keys": b"".join(keys)}
            await transaction.write(
                lambda s: self._collection.replace_one(slot, entry, upsert=True, session=s)
            )

    async def between(self, before: Fence, after: Fence) -> set[Key] | None:
        """None when that is not known."""
        if not 0 < after.folds - before.folds <= _KEPT_FOLDS:
            return None
        slots = [fold % _KEPT_FOLDS for fold in range(before.folds + 1, after.folds + 1)]
        cursor = self._collection.find({"_id": {"$in": slots}}, batch_size=_KEPT_FOLDS + 1)
        entries = {entry["_id"]: entry for entry in await cursor.to_list(None)}
        keys: set[Key] = set()
        mark = before.mark
        for entry in map(entries.get, slots):
            if entry is None or entry["follows"] != mark or len(keys) > 4 * _MOST_KEYS:
                return None
            mark, packed = entry["mark"], entry["keys"]
            keys.update(packed[start : start + _KEY_BYTES] for start in range(0, len(packed), _KEY_BYTES))
        return keys if mark == after.mark else None

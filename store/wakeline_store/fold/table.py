"""The documents of one collection that a fold works on."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from pymongo import DeleteOne, UpdateOne

from wakeline_schemas.ids import Key
from wakeline_store.connection import Collection, Document, Session

State = TypeVar("State")

_KEYS_PER_QUERY = 20_000


class Table(Generic[State]):
    """Load states, change, add or delete them in `states`, then `save` writes only what differs."""

    def __init__(
        self,
        collection: Collection,
        session: Session,
        from_document: Callable[[Document], State],
        to_document: Callable[[State], Document],
    ) -> None:
        self.states: dict[Key, State] = {}
        self._collection = collection
        self._session = session
        self._from_document = from_document
        self._to_document = to_document
        self._stored: dict[Key, Document | None] = {}

    async def load(self, keys: Iterable[Key]) -> None:
        unseen = sorted({key for key in keys if key not in self._stored})
        for start in range(0, len(unseen), _KEYS_PER_QUERY):
            await self.load_matching({"_id": {"$in": unseen[start : start + _KEYS_PER_QUERY]}})
        for key in unseen:
            self._stored.setdefault(key, None)

    async def load_matching(self, match: Document) -> None:
        cursor = self._collection.find(match, batch_size=_KEYS_PER_QUERY, session=self._session)
        for document in await cursor.to_list(None):
            if document["_id"] not in self._stored:
                self._stored[document["_id"]] = document
                self.states[document["_id"]] = self._from_document(document)

    def existed(self, key: Key) -> bool:
        return self._stored.get(key) is not None

    def was(self, key: Key, flag: str) -> bool:
        """Whether a field was true in the document as it was loaded."""
        document = self._stored.get(key)
        return document is not None and bool(document.get(flag))

    def before(self, key: Key) -> State | None:
        """The state as it was loaded."""
        document = self._stored.get(key)
        return None if document is None else self._from_document(document)

    async def save(self) -> None:
        """Once per fold."""
        inserts: list[Document] = []
        changes: list[UpdateOne | DeleteOne] = []
        for key, state in sorted(self.states.items()):
            old, new = self._stored.get(key), self._to_document(state)
            if old is None:
                inserts.append(new)
            elif old != new:
                changes.append(UpdateOne({"_id": key}, _difference(old, new)))
        changes += [
            DeleteOne({"_id": key}) for key, old in self._stored.items() if old and key not in self.states
        ]
        if inserts:
            await self._collection.insert_many(inserts, session=self._session)
        if changes:
            await self._collection.bulk_write(changes, session=self._session)


def _difference(old: Document, new: Document) -> Document:
    update = {
        "$set": {field: value for field, value in new.items() if old.get(field) != value},
        "$unset": {field: "" for field in old if field not in new},
    }
    return {operator: fields for operator, fields in update.items() if fields}

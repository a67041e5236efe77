"""The documents of one collection that a fold works on."""

from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any, Generic

from pymongo import DeleteMany, UpdateMany, UpdateOne

from wakeline_schemas.ids import Key
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH, StateCollection
from wakeline_store.mongo.codec import State, encoded
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.transaction import Transaction
from wakeline_store.slicing import in_slices

_INSERTS_PER_WRITE = 2_000  # MongoDB works on these while the next are made


class Table(Generic[State]):
    """Load states, change, add or delete them in `states`, then `save` writes only what differs."""

    def __init__(self, source: StateCollection[State], transaction: Transaction) -> None:
        self.states: dict[Key, State] = {}
        self._source = source
        self._collection = source.collection
        self._transaction = transaction
        self._stored: dict[Key, Document | None] = {}
        self._saved: dict[Key, Document] = {}

    async def load(self, keys: Iterable[Key]) -> None:
        unseen = sorted({key for key in keys if not self.is_loaded(key)})
        for start in range(0, len(unseen), DOCUMENTS_PER_BATCH):
            match = {"_id": {"$in": unseen[start : start + DOCUMENTS_PER_BATCH]}}
            async with self._transaction.ahead_of_writes() as session:  # only what is loaded is written
                documents = await self._source.documents(match, session=session)
            await self._add(documents)
        for key in unseen:
            self._stored.setdefault(key, None)

    async def load_matching(self, match: Document, **options: Any) -> list[Key]:
        """What is loaded already stays as it is in memory."""
        documents = await self._source.documents(match, session=await self._transaction.session(), **options)
        await self._add(documents)
        return [document["_id"] for document in documents]

    async def _add(self, documents: list[Document]) -> None:
        async for document in in_slices(documents):
            if document["_id"] not in self._stored and document["_id"] not in self.states:
                self._stored[document["_id"]] = document
                self.states[document["_id"]] = self._source.from_document(document)

    def is_loaded(self, key: Key) -> bool:
        return key in self._stored or key in self.states

    def affordable(self, keys: list[Key], pay: Callable[[], bool]) -> list[Key]:
        """The keys up to the first whose document would have to be loaded, and is not paid for."""
        return list(takewhile(lambda key: self.is_loaded(key) or pay(), keys))

    def gone(self) -> list[Key]:
        return [key for key, document in self._stored.items() if document and key not in self.states]

    def existed(self, key: Key) -> bool:
        return self._stored.get(key) is not None

    def was(self, key: Key, flag: str) -> bool:
        """Whether a field was true in the document as it was loaded."""
        document = self._stored.get(key)
        return document is not None and bool(document.get(flag))

    def before(self, key: Key) -> State | None:
        """The state as it was loaded."""
        document = self._stored.get(key)
        return None if document is None else self._source.from_document(document)

    async def save(self, besides: Mapping[Key, Document] | None = None) -> None:
        """`besides` has further fields for some documents' writes. A field whose value is None is removed."""
        besides = besides or {}
        inserts: list[Any] = []
        changes: list[UpdateOne | UpdateMany | DeleteMany] = []
        only_seen_again: dict[bytes, list[Key]] = {}  # what one event names gets one statement
        async for key in in_slices(sorted(self.states)):
            old, new = (
                self._saved.get(key) or self._stored.get(key),
                self._source.to_document(self.states[key]),
            )
            self._saved[key] = new
            if old is None:
                fixed = self._source.fixed_fields(self.states[key])
                inserts.append(encoded(new | fixed | _given(besides.get(key, {}))))
                if len(inserts) == _INSERTS_PER_WRITE:
                    await self._insert(inserts)
                    inserts = []
            elif fields := besides.get(key):
                # They are never loaded. Taken as None before, each is either set or removed.
                update = _difference(old | dict.fromkeys(fields), new | _given(fields))
                changes.append(UpdateOne({"_id": key}, update))
            elif old != new:
                update = _difference(old, new)
                if update == {"$set": {"last": new.get("last")}}:
                    only_seen_again.setdefault(new["last"], []).append(key)
                else:
                    changes.append(UpdateOne({"_id": key}, update))
        changes += [
            UpdateMany({"_id": {"$in": seen}}, {"$set": {"last": last}})
            for last, seen in only_seen_again.items()
        ]
        if gone := [
            key for key, old in (self._stored | self._saved).items() if old and key not in self.states
        ]:
            changes.append(DeleteMany({"_id": {"$in": gone}}))
        if inserts:
            await self._insert(inserts)
        if changes:
            await self._transaction.write(
                lambda session: self._collection.bulk_write(changes, session=session)
            )

    def clear(self) -> None:
        self.states, self._stored, self._saved = {}, {}, {}

    async def _insert(self, documents: list[Any]) -> None:
        await self._transaction.write(
            lambda session: self._collection.insert_many(documents, session=session)
        )


def _given(fields: Document) -> Document:
    return {name: value for name, value in fields.items() if value is not None}


def _difference(old: Document, new: Document) -> Document:
    update = {}
    if changed := {field: value for field, value in new.items() if old.get(field) != value}:
        update["$set"] = changed
    if dropped := old.keys() - new.keys():
        update["$unset"] = dict.fromkeys(dropped, "")
    return update

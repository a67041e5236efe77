"""The `problems` collection: one row for each problem that the last check of a dataset found.

A row holds no text, so erasing an event leaves none behind. Whoever lists problems words them anew.
"""

from collections.abc import Iterable
from typing import ClassVar

import msgspec
from pymongo import IndexModel

from wakeline_schemas.answers.causes import ProblemKind
from wakeline_schemas.answers.problems import ProblemQuery
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.masking import clean_namespace
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.transaction import Transaction

_NEWEST_FIRST = [("at", -1), ("_id", 1)]


class StoredProblem(msgspec.Struct, gc=False):
    key: Key
    dataset: Key
    identity: Key  # tells it from the dataset's other problems
    kind: ProblemKind
    at: int
    terms: list[Key]  # what it can be filtered by


_CODEC = Codec(StoredProblem, key="_id")


def filter_terms(owners: Iterable[str], namespaces: Iterable[str]) -> list[Key]:
    texts = {f"owner:{name}" for name in owners} | {f"namespace:{name}" for name in namespaces}
    return sorted(content_key(text.encode(errors="surrogatepass")) for text in texts)


class Problems(StateCollection[StoredProblem]):
    INDEXES: ClassVar = [
        IndexModel("dataset"),
        IndexModel(_NEWEST_FIRST),
        *(IndexModel([field, *_NEWEST_FIRST]) for field in ("kind", "terms")),
    ]

    def to_document(self, state: StoredProblem) -> Document:
        return _CODEC.document(state, {})

    def from_document(self, document: Document) -> StoredProblem:
        return _CODEC.state({"terms": []} | document)

    async def search(self, query: ProblemQuery) -> tuple[int, list[StoredProblem]]:
        match: Document = {} if query.kind is None else {"kind": query.kind}
        owners = [] if query.owner is None else [query.owner]
        if terms := filter_terms(
            owners, [] if query.namespace is None else [clean_namespace(query.namespace)]
        ):
            match["terms"] = {"$all": terms}
        return await self._page(match, _NEWEST_FIRST, query, projection={"terms": False})

    async def count(self, kind: ProblemKind) -> int:
        return await self.collection.count_documents({"kind": kind}, maxTimeMS=QUERY_TIMEOUT_MS)

    async def replace(self, by_dataset: dict[Key, list[StoredProblem]], transaction: Transaction) -> None:
        if by_dataset:
            match = {"dataset": {"$in": list(by_dataset)}}
            await transaction.write(lambda session: self.collection.delete_many(match, session=session))
        if rows := [self.to_document(row) for rows in by_dataset.values() for row in rows]:
            await transaction.write(lambda session: self.collection.insert_many(rows, session=session))

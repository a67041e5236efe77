"""A collection of derived state."""

from collections.abc import Iterable
from typing import Any, ClassVar, Generic

from pymongo import IndexModel

from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Paging
from wakeline_store.mongo.codec import State, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document
from wakeline_store.mongo.paging import find_page

DOCUMENTS_PER_BATCH = 20_000


class StateCollection(Generic[State]):
    INDEXES: ClassVar[list[IndexModel]]
    # Fields that only queries use. They never change, so they are written once and never read.
    FIXED: ClassVar[tuple[str, ...]] = ()

    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    def to_document(self, state: State) -> Document:
        raise NotImplementedError

    def fixed_fields(self, state: State) -> Document:
        return {}

    def from_document(self, document: Document) -> State:
        raise NotImplementedError

    async def load(self, keys: Iterable[Key], fields: list[str] | None = None) -> dict[Key, State]:
        wanted = list(keys)
        documents = await self.documents({"_id": {"$in": wanted}}, projection=fields) if wanted else []
        return {document["_id"]: self.from_document(document) for document in documents}

    async def documents(self, match: Document, **options: Any) -> list[Document]:
        if not options.get("session"):  # a fold has its transaction's limit
            options["max_time_ms"] = QUERY_TIMEOUT_MS
        options["projection"] = options.get("projection") or dict.fromkeys(self.FIXED, False) or None
        return await self.collection.find(match, batch_size=DOCUMENTS_PER_BATCH, **options).to_list(None)

    async def _find(self, match: Document, **options: Any) -> list[State]:
        return [self.from_document(document) for document in await self.documents(match, **options)]

    async def _page(
        self, match: Document, order: list[tuple[str, int]], paging: Paging, **options: Any
    ) -> tuple[int, list[State]]:
        total, page = await find_page(
            self.collection, stored(match), order, paging.offset, paging.limit, **options
        )
        return total, [self.from_document(document) for document in page]

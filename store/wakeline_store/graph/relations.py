"""The `relations` collection."""

from typing import Any, ClassVar, Literal

from pymongo import IndexModel

from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import RelationQuery
from wakeline_schemas.times import EventOrder, start_of
from wakeline_store.graph.collection import DOCUMENTS_PER_BATCH, StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document, Session
from wakeline_store.mongo.paging import Part

FIELDS = ["type", "from", "to", "first", "last", "lastPermanent", "assertedBy"]

_LINK_TYPES = ["alias", "feeds", "parent", "precedes"]
_CODEC = Codec(RelationState, key="_id", source="from", target="to")


class Relations(StateCollection[RelationState]):
    INDEXES: ClassVar = [IndexModel([end, "permanent", "current", "type", "first"]) for end in ("from", "to")]

    def to_document(self, relation: RelationState) -> Document:
        return _CODEC.document(
            relation, {"current": relation.is_current, "permanent": relation.last_permanent and True}
        )

    def from_document(self, document: Document) -> RelationState:
        return _CODEC.state(document)

    async def search(
        self, query: RelationQuery, asset: Key | None, retired: set[Key]
    ) -> tuple[int, list[RelationState]]:
        match: Document = {} if asset is None else {"$or": [{"from": asset}, {"to": asset}]}
        if query.type is not None:
            match["type"] = query.type
        if query.wants_current:
            match["current"] = True
            if retired:
                match["from"] = match["to"] = {"$nin": retired}
        return await self._page(match, [("_id", 1)], query)

    async def aliases(self, assets: list[Key]) -> list[RelationState]:
        return await self._find({"$or": [_links_at(end, assets, ["alias"]) for end in ("from", "to")]})

    def links(self, into: list[Key], out_of: list[Key], before: int | None) -> Part:
        """The always-current relations into and out of these assets. An alias counts from either end."""
        ends = (
            ("to", into, _LINK_TYPES),
            ("from", out_of, _LINK_TYPES),
            ("from", into, ["alias"]),
            ("to", out_of, ["alias"]),
        )
        clauses = [_links_at(end, keys, types) | _early(before) for end, keys, types in ends if keys]
        return Part(self.collection, {"$or": clauses}, FIELDS, {"first": 1})

    async def children(self, jobs: list[Key], before: int | None, limit: int) -> list[RelationState]:
        match = _links_at("from", jobs, ["parent"]) | _early(before)
        return await self._find(match, sort=[("first", 1)], limit=limit)

    async def newest_parents(self, jobs: list[Key], before: int | None, avoid: set[Key]) -> dict[Key, Key]:
        """For each job, the parent that it gained last."""
        match = _links_at("to", jobs, ["parent"]) | _early(before) | {"from": {"$nin": list(avoid)}}
        newest = await self._highest_into(match, {"first": "$first", "from": "$from"})
        return {job: link["from"] for job, link in newest.items()}

    async def last_written(self, datasets: list[Key]) -> dict[Key, EventOrder]:
        match = {"to": {"$in": datasets}, "permanent": None, "current": {"$in": [False, True]}}
        return await self._highest_into(match | {"type": "writes"}, "$last")

    async def _highest_into(self, match: Document, value: object) -> dict[Key, Any]:
        stages: list[Document] = [{"$match": match}, {"$group": {"_id": "$to", "highest": {"$max": value}}}]
        cursor = self.collection.aggregate(stages, batchSize=DOCUMENTS_PER_BATCH, maxTimeMS=QUERY_TIMEOUT_MS)
        return {row["_id"]: row["highest"] for row in await cursor.to_list(None)}

    async def current_ends(
        self, end: Literal["from", "to"], assets: list[Key], limit: int, session: Session
    ) -> list[tuple[Key, Key]]:
        """Of the `reads` and `writes` with one of these assets at this end: that asset, and the other."""
        other = "to" if end == "from" else "from"
        match = {
            end: {"$in": assets},
            "permanent": None,
            "current": True,
            "type": {"$in": ["reads", "writes"]},
        }
        rows = await self.documents(match, projection=[end, other], limit=limit, session=session)
        return [(row[end], row[other]) for row in rows]


def _early(before: int | None) -> Document:
    return {} if before is None else {"first": {"$lt": start_of(before)}}


def _links_at(end: str, assets: list[Key], types: list[str]) -> Document:
    return {end: {"$in": assets}, "permanent": True, "current": True, "type": {"$in": types}}

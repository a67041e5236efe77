"""The `relations` collection."""

from typing import ClassVar, Literal

from pymongo import IndexModel

from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import RelationQuery
from wakeline_schemas.times import start_of
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import Document, Session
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
        early = {} if before is None else {"first": {"$lt": start_of(before)}}
        clauses = [_links_at(end, keys, types) | early for end, keys, types in ends if keys]
        return Part(self.collection, {"$or": clauses}, FIELDS, {"first": 1})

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


def _links_at(end: str, assets: list[Key], types: list[str]) -> Document:
    return {end: {"$in": assets}, "permanent": True, "current": True, "type": {"$in": types}}

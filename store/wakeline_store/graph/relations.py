"""The `relations` collection."""

from typing import ClassVar

from pymongo import IndexModel

from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import RelationQuery
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import Document, Session

FIELDS = ["type", "from", "to", "first", "last", "lastPermanent", "holders"]

_CODEC = Codec(RelationState, key="_id", source="from", target="to", asserted_by="holders")


class Relations(StateCollection[RelationState]):
    INDEXES: ClassVar = [IndexModel(["from", "permanent"]), IndexModel(["to", "permanent"])]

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

    async def permanent_links(
        self, into: list[Key], out_of: list[Key], limit: int = 0
    ) -> list[RelationState]:
        """The always-current relations into and out of these assets. An alias counts from either end."""
        return await self._find(links_match(into, out_of), limit=limit)

    async def currently_written(self, datasets: list[Key], session: Session) -> set[Key]:
        match = {"to": {"$in": datasets}, "type": "writes", "current": True}
        return {row["to"] for row in await self.documents(match, projection=["to"], session=session)}

    async def current_ends(self, assets: list[Key], limit: int, session: Session) -> list[tuple[Key, Key]]:
        """Of the `reads` and `writes` at these assets."""
        at_either_end = [{"from": {"$in": assets}}, {"to": {"$in": assets}}]
        match = {"$or": at_either_end, "current": True, "type": {"$in": ["reads", "writes"]}}
        rows = await self.documents(match, projection=["from", "to"], limit=limit, session=session)
        return [(row["from"], row["to"]) for row in rows]


def links_match(into: list[Key], out_of: list[Key]) -> Document:
    clauses = [
        {end: {"$in": keys}, "permanent": True, **only}
        for end, keys, only in (
            ("to", into, {}),
            ("from", into, {"type": "alias"}),
            ("from", out_of, {}),
            ("to", out_of, {"type": "alias"}),
        )
        if keys
    ]
    return {"$or": clauses}

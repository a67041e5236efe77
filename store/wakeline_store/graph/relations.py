"""The `relations` collection."""

from pymongo import IndexModel

from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Collection, Document, Session
from wakeline_store.mongo.paging import find_page

INDEXES = [IndexModel([("from", 1), ("permanent", 1)]), IndexModel([("to", 1), ("permanent", 1)])]
FIELDS = ["type", "from", "to", "first", "last", "lastPermanent", "holders"]


def to_document(relation: RelationState) -> Document:
    document: Document = {
        "_id": relation.key,
        "type": relation.type,
        "from": relation.source,
        "to": relation.target,
        "first": relation.first,
        "last": relation.last,
        "current": relation.is_current,
    }
    if relation.last_permanent is not None:
        document["permanent"], document["lastPermanent"] = True, relation.last_permanent
    if relation.asserted_by:
        document["holders"] = sorted(relation.asserted_by)
    return document


def from_document(document: Document) -> RelationState:
    return RelationState(
        document["_id"],
        document["type"],
        document["from"],
        document["to"],
        document["first"],
        document["last"],
        document.get("lastPermanent"),
        set(document.get("holders", ())),
    )


async def load(collection: Collection, keys: list[Key]) -> dict[Key, RelationState]:
    cursor = collection.find({"_id": {"$in": keys}}, batch_size=len(keys) + 1)
    return {document["_id"]: from_document(document) for document in await cursor.to_list(None)}


async def search(
    collection: Collection,
    *,
    asset: Key | None,
    relation_type: str | None,
    current_without: set[Key] | None,
    offset: int,
    limit: int,
) -> tuple[int, list[RelationState]]:
    """With `current_without`, only the current relations that touch none of those assets."""
    match: Document = {} if asset is None else {"$or": [{"from": asset}, {"to": asset}]}
    if relation_type is not None:
        match["type"] = relation_type
    if current_without is not None:
        match["current"] = True
    if current_without:
        match["from"] = match["to"] = {"$nin": list(current_without)}
    total, page = await find_page(collection, match, [("_id", 1)], offset, limit)
    return total, [from_document(document) for document in page]


async def permanent_links(
    collection: Collection, into: list[Key], out_of: list[Key], limit: int = 0
) -> list[RelationState]:
    """The always-current relations into and out of these assets. An alias counts from either end."""
    cursor = collection.find(links_match(into, out_of), limit=limit, batch_size=10_000)
    return [from_document(document) for document in await cursor.to_list(None)]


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


async def currently_written(collection: Collection, datasets: list[Key], session: Session) -> set[Key]:
    match = {"to": {"$in": datasets}, "type": "writes", "current": True}
    return {
        document["to"] for document in await collection.find(match, ["to"], session=session).to_list(None)
    }

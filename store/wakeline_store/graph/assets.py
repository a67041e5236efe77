"""The `assets` collection."""

import re

from pymongo import IndexModel

from wakeline_lineage.rules.run import Baseline, RunSummary
from wakeline_lineage.rules.state import AssetState, FacetSource, Writer
from wakeline_schemas.ids import Key
from wakeline_schemas.masking import clean_namespace, mask_text
from wakeline_schemas.queries import AssetQuery
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document
from wakeline_store.mongo.encoding import as_list, loaded_text, stored_text
from wakeline_store.mongo.paging import find_page

INDEXES = [
    IndexModel([("namespace", 1), ("name", 1), ("type", 1)]),
    IndexModel("name"),
    *(
        IndexModel(field, partialFilterExpression={field: {"$exists": True}})
        for field in ("tagTerms", "owners.name", "retired")
    ),
]
# What a list or a graph shows.
SUMMARY_FIELDS = [
    "type",
    "namespace",
    "name",
    "first",
    "last",
    "retired",
    "drop",
    "writes",
    "owners",
    "latestRun",
]


def to_document(asset: AssetState) -> Document:
    document: Document = {
        "_id": asset.key,
        "type": asset.type,
        "namespace": stored_text(asset.namespace),
        "name": stored_text(asset.name),
        "search": _searchable(asset.name),
        "first": asset.first,
        "last": asset.last,
    }
    if asset.is_retired:
        document["retired"] = True
    if asset.facets:
        document["facets"] = [
            [stored_text(name), s.order, s.structure, s.position] for name, s in sorted(asset.facets.items())
        ]
    if asset.owners:
        document["owners"] = [
            {"name": stored_text(name), "type": stored_text(kind)} for name, kind in asset.owners
        ]
    if asset.tags:
        document["tags"] = [[stored_text(key), stored_text(value)] for key, value in asset.tags]
        terms = {key for key, _ in asset.tags} | {f"{key}={value}" for key, value in asset.tags if value}
        document["tagTerms"] = [stored_text(term) for term in sorted(terms)]
    if asset.drop:
        document["drop"] = list(asset.drop)
    if asset.writes:
        document["writes"] = [list(action) for action in asset.writes]
    if baseline := asset.baseline:
        document["baseline"] = [
            baseline.rank,
            baseline.run,
            baseline.began,
            stored_text(baseline.parent_run_id),
        ]
    if run := asset.latest_run:
        document["latestRun"] = [
            run.last,
            run.run,
            stored_text(run.run_id),
            run.state,
            run.started,
            run.ended,
        ]
    if asset.writer:
        document["writer"] = as_list(asset.writer)
    if asset.attached_lineage:
        document["attachedFlow"] = asset.attached_lineage
    return document


def from_document(document: Document) -> AssetState:
    asset = AssetState(
        document["_id"],
        document["type"],
        loaded_text(document["namespace"]),
        loaded_text(document["name"]),
        document["first"],
        document["last"],
        "retired" in document,
    )
    if facets := document.get("facets"):
        asset.facets = {
            loaded_text(name): FacetSource(order, structure, at) for name, order, structure, at in facets
        }
    if owners := document.get("owners"):
        asset.owners = [(loaded_text(owner["name"]), loaded_text(owner["type"])) for owner in owners]
    if tags := document.get("tags"):
        asset.tags = [(loaded_text(key), loaded_text(value)) for key, value in tags]
    if drop := document.get("drop"):
        asset.drop = (drop[0], drop[1])
    if writes := document.get("writes"):
        asset.writes = [(order, run) for order, run in writes]
    if baseline := document.get("baseline"):
        asset.baseline = Baseline(baseline[0], baseline[1], baseline[2], loaded_text(baseline[3]))
    if run := document.get("latestRun"):
        asset.latest_run = RunSummary(run[0], run[1], loaded_text(run[2]), run[3], run[4], run[5])
    if writer := document.get("writer"):
        asset.writer = Writer(*writer)
    asset.attached_lineage = document.get("attachedFlow")
    return asset


async def load(
    collection: Collection, keys: list[Key], fields: list[str] | None = None
) -> dict[Key, AssetState]:
    cursor = collection.find({"_id": {"$in": keys}}, fields, batch_size=len(keys) + 1)
    return {document["_id"]: from_document(document) for document in await cursor.to_list(None)}


async def retired(collection: Collection) -> set[Key]:
    return {document["_id"] for document in await collection.find({"retired": True}, ["_id"]).to_list(None)}


async def search(collection: Collection, query: AssetQuery) -> tuple[int, list[AssetState]]:
    match = naming_match(query.type, query.namespace, query.name)
    if query.q is not None:
        match["search"] = {"$regex": re.escape(_searchable(query.q)).replace("\0", r"\x00")}
    if query.tag is not None:
        match["tagTerms"] = {"$in": [stored_text(term) for term in _tag_spellings(query.tag)]}
    if query.owner is not None:
        match["owners.name"] = stored_text(query.owner)
    order = [("namespace", 1), ("name", 1), ("type", 1)]
    total, page = await find_page(
        collection, match, order, query.offset, query.limit, projection=SUMMARY_FIELDS
    )
    return total, [from_document(document) for document in page]


def naming_match(asset_type: str | None, namespace: str | None, name: str | None) -> Document:
    """Names are cleaned as they were on the way in, so that a producer's own spelling finds its asset."""
    match = {
        "type": asset_type,
        "namespace": stored_text(namespace and clean_namespace(namespace)),
        "name": stored_text(name and mask_text(name)),
    }
    return {field: value for field, value in match.items() if value is not None}


async def count_namespaces(collection: Collection, offset: int, limit: int) -> tuple[int, list[Document]]:
    def count_of(asset_type: str) -> Document:
        return {"$sum": {"$cond": [{"$eq": ["$type", asset_type]}, 1, 0]}}

    counts = {"datasets": count_of("dataset"), "jobs": count_of("job"), "last": {"$max": "$last"}}
    pipeline: list[Document] = [{"$group": {"_id": "$namespace", **counts}}, {"$sort": {"_id": 1}}]
    rows = await collection.aggregate(pipeline, maxTimeMS=QUERY_TIMEOUT_MS).to_list(None)
    return len(rows), [row | {"namespace": loaded_text(row["_id"])} for row in rows[offset : offset + limit]]


def _searchable(name: str) -> str:
    return name.casefold().encode(errors="replace").decode()


def _tag_spellings(tag: str) -> set[str]:
    """`key:value` and `key.value` are as common as `key=value`."""
    return {tag, tag.replace(":", "=", 1), tag.replace(".", "=", 1)}

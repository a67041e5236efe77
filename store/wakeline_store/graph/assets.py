"""The `assets` collection."""

import re
from collections.abc import AsyncIterator, Iterable
from typing import ClassVar, NamedTuple

from pymongo import IndexModel

from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.masking import clean_namespace, mask_text
from wakeline_schemas.queries import AssetQuery
from wakeline_schemas.times import EventOrder
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec, loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.paging import sparse_index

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

_CODEC = Codec(AssetState, key="_id", is_retired="retired", attached_lineage="attachedFlow")
_BY_NAME = [("namespace", 1), ("name", 1), ("type", 1)]


class NamespaceCounts(NamedTuple):
    namespace: str
    datasets: int
    jobs: int
    last: EventOrder


class Assets(StateCollection[AssetState]):
    INDEXES: ClassVar = [
        IndexModel(_BY_NAME),
        IndexModel("name"),
        *map(sparse_index, ("tagTerms", "owners.name", "retired")),
    ]

    def to_document(self, asset: AssetState) -> Document:
        terms = {key for key, _ in asset.tags} | {f"{key}={value}" for key, value in asset.tags if value}
        special = {
            "search": _searchable(asset.name),
            "facets": [(name, s.order, s.structure, s.position) for name, s in sorted(asset.facets.items())]
            or None,
            "owners": [{"name": name, "type": kind} for name, kind in asset.owners] or None,
            "tagTerms": terms or None,
        }
        return _CODEC.document(asset, special)

    def from_document(self, document: Document) -> AssetState:
        facets = {name: source for name, *source in document.get("facets", ())}
        owners = [(owner["name"], owner["type"]) for owner in document.get("owners", ())]
        return _CODEC.state(document, facets=facets, owners=owners)

    async def summaries(self, keys: Iterable[Key]) -> dict[Key, AssetState]:
        return await self.load(keys, SUMMARY_FIELDS)

    async def retired(self) -> set[Key]:
        return {document["_id"] for document in await self.documents({"retired": True}, projection=["_id"])}

    async def jobs_named(self, namespace: str | None, name: str | None) -> list[Key]:
        match = stored(_naming_match("job", namespace, name))
        return [document["_id"] for document in await self.documents(match, projection=["_id"])]

    async def all_names(self) -> AsyncIterator[tuple[AssetType, str, str]]:
        async for row in self.collection.find({}, ["type", "namespace", "name"], batch_size=500):
            yield row["type"], loaded(row["namespace"], str), loaded(row["name"], str)

    async def search(self, query: AssetQuery) -> tuple[int, list[AssetState]]:
        match = _naming_match(query.type, query.namespace, query.name)
        if query.q is not None:
            match["search"] = {"$regex": re.escape(_searchable(query.q)).replace("\0", r"\x00")}
        if query.tag is not None:
            match["tagTerms"] = {"$in": _tag_spellings(query.tag)}
        if query.owner is not None:
            match["owners.name"] = query.owner
        return await self._page(match, _BY_NAME, query, projection=SUMMARY_FIELDS)

    async def count_namespaces(self) -> list[NamespaceCounts]:
        counts = {kind: {"$sum": {"$toInt": {"$eq": ["$type", kind]}}} for kind in ("dataset", "job")}
        group = {"$group": {"_id": "$namespace", **counts, "last": {"$max": "$last"}}}
        cursor = self.collection.aggregate([group, {"$sort": {"_id": 1}}], maxTimeMS=QUERY_TIMEOUT_MS)
        return [
            loaded([row["_id"], row["dataset"], row["job"], row["last"]], NamespaceCounts)
            async for row in cursor
        ]


def _naming_match(asset_type: str | None, namespace: str | None, name: str | None) -> Document:
    """Names are cleaned as they were on the way in, so that a producer's own spelling finds its asset."""
    match = {
        "type": asset_type,
        "namespace": namespace and clean_namespace(namespace),
        "name": name and mask_text(name),
    }
    return {field: value for field, value in match.items() if value is not None}


def _searchable(name: str) -> str:
    return name.casefold().encode(errors="replace").decode()


def _tag_spellings(tag: str) -> set[str]:
    """`key:value` and `key.value` are as common as `key=value`."""
    return {tag, tag.replace(":", "=", 1), tag.replace(".", "=", 1)}

"""Lists and totals of assets that no stored counter gives. A retired asset is in none of them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wakeline_lineage.answers.terms import searchable
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType, RunState
from wakeline_schemas.names import clean_namespace
from wakeline_schemas.times import EventOrder, start_of
from wakeline_store.graph.assets import ANY_TRIGRAM, containing
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Document
from wakeline_store.mongo.paging import MAX_SKIP, aggregated
from wakeline_store.mongo.window import ALWAYS, Window

AssetOrder = Literal["name", "latest first"]
Label = tuple[str, str | None]

_ORDERS = {"name": [("name", 1), ("type", 1), ("namespace", 1)], "latest first": [("last", -1), ("_id", 1)]}
_BY_NAME = [("namespace", 1), ("name", 1), ("type", 1)]
_IN_USE: Document = {"retired": {"$ne": True}}


@dataclass(frozen=True, slots=True)
class AssetChoice:
    type: AssetType | None = None
    namespace: str | None = None
    text: str | None = None  # any part of the name, in any letter case
    last_seen: Window = ALWAYS
    latest_states: Collection[RunState] | None = None


class AssetLists:
    def __init__(self, generation: Generation) -> None:
        self._assets = generation.assets
        self._collection = generation.assets.collection
        self._namespaces = generation.namespaces

    async def page(self, choice: AssetChoice, order: AssetOrder, offset: int, limit: int) -> list[AssetState]:
        if not limit:  # which to MongoDB means all
            return []
        match, hint = await self._query(choice)
        by = _BY_NAME if order == "name" and "namespace" in match else _ORDERS[order]
        rows = await self._assets.documents(
            match, sort=by, skip=min(offset, MAX_SKIP), limit=limit, hint=hint
        )
        return [*map(self._assets.from_document, rows)]

    async def keys(self, choice: AssetChoice, limit: int) -> list[Key]:
        """In no order."""
        match, hint = await self._query(choice)
        rows = await self._assets.documents(match, projection=["_id"], limit=limit, hint=hint)
        return [row["_id"] for row in rows]

    async def count(self, choice: AssetChoice) -> int:
        match, hint = await self._query(choice)
        if not match.keys() <= {"type", "namespace", "retired"}:
            return await self._collection.count_documents(match, hint=hint, maxTimeMS=QUERY_TIMEOUT_MS)
        retired = await self._collection.count_documents(
            match | {"retired": True}, hint=[("retired", 1)], maxTimeMS=QUERY_TIMEOUT_MS
        )
        namespace = None if choice.namespace is None else clean_namespace(choice.namespace)
        return await self._namespaces.count_assets(choice.type, namespace) - retired

    async def namespaces(self) -> dict[str, EventOrder]:
        """All of them, each with its last event."""
        rows = await aggregated(self._namespaces.collection, [{"$project": {"last": True}}])
        return {loaded(row["_id"], str): row["last"] for row in rows}

    async def first_seen(self, namespaces: list[str]) -> dict[str, EventOrder]:
        stages: list[Document] = [
            {"$match": {"namespace": {"$in": stored(namespaces)}}},
            {"$group": {"_id": "$namespace", "first": {"$min": "$first"}}},
        ]
        return {loaded(row["_id"], str): row["first"] for row in await aggregated(self._collection, stages)}

    async def tags(self) -> list[Label]:
        """Of assets and of columns, each once."""
        stages: list[Document] = [
            {"$match": {"tagTerms": {"$exists": True}} | _IN_USE},
            {
                "$project": {
                    "tag": {"$concatArrays": [{"$ifNull": [f, []]} for f in ("$tags", "$columnTags")]}
                }
            },
            {"$unwind": "$tag"},
            {"$group": {"_id": "$tag"}},
        ]
        rows = await aggregated(self._collection, stages)
        return loaded([row["_id"] for row in rows], list[Label])

    async def with_facet(self, name: str, most: int) -> list[Key]:
        """Of each namespace's datasets that have it, those seen last."""
        latest = {"$topN": {"n": most, "sortBy": {"last": -1}, "output": "$_id"}}
        stages: list[Document] = [
            {"$match": {"type": "dataset", "facets": {"$elemMatch": {"0": name}}} | _IN_USE},
            {"$group": {"_id": "$namespace", "keys": latest}},
        ]
        return [key for row in await aggregated(self._collection, stages) for key in row["keys"]]

    async def count_first_seen(self, asset_type: AssetType, ends: list[int]) -> list[int]:
        """How many there were before each of these times."""
        sums = {
            f"n{at}": {"$sum": {"$toInt": {"$lt": ["$first", start_of(end)]}}} for at, end in enumerate(ends)
        }
        stages: list[Document] = [
            {"$match": {"type": asset_type} | _IN_USE},
            {"$group": {"_id": None, **sums}},
        ]
        rows = await aggregated(self._collection, stages, hint=dict(_BY_NAME))
        return [rows[0][name] if rows else 0 for name in sums]

    async def _query(self, choice: AssetChoice) -> tuple[Document, list[tuple[str, int]]]:
        match, hint = dict(_IN_USE), _BY_NAME
        if choice.type is not None:
            match["type"] = choice.type
        if choice.namespace is not None:
            match["namespace"] = clean_namespace(choice.namespace)
        if choice.latest_states is not None:
            match["latestRun.3"] = {"$in": list(choice.latest_states)}  # the state, in a `RunSummary`
        if bounds := choice.last_seen.match("last"):
            match["last"] = {operator: start_of(time) for operator, time in bounds["last"].items()}
        if choice.text is not None:
            match["search"] = containing(text := searchable(choice.text))
            if rarest := await self._assets.rarest_trigram(text):
                match["trigrams"], hint = {"$in": [rarest, ANY_TRIGRAM]}, [("trigrams", 1), ("type", 1)]
        return stored(match), hint

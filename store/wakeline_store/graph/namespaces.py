"""The `namespaces` collection: how many assets each has, so that no list has to count them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from pymongo import UpdateOne

from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.queries import Paging
from wakeline_schemas.times import EventOrder
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Collection, Document
from wakeline_store.mongo.paging import BY_ID, find_page
from wakeline_store.mongo.transaction import Transaction


class NamespaceCounts(NamedTuple):
    namespace: str
    datasets: int
    jobs: int
    last: EventOrder


class Namespaces:
    def __init__(self, collection: Collection, assets: Collection) -> None:
        self.collection = collection
        self._assets = assets

    async def page(self, paging: Paging) -> tuple[int, list[NamespaceCounts]]:
        total, rows = await find_page(
            self.collection, {}, [("_id", 1)], paging.offset, paging.limit, hint=BY_ID
        )
        return total, [
            loaded([row["_id"], row["dataset"], row["job"], row["last"]], NamespaceCounts) for row in rows
        ]

    async def count_assets(self, asset_type: AssetType | None, namespace: str | None) -> int:
        counted = [f"${kind}" for kind in get_args(AssetType) if asset_type in (None, kind)]
        stages: list[Document] = [
            {"$match": {} if namespace is None else {"_id": stored(namespace)}},
            {"$group": {"_id": None, "total": {"$sum": {"$add": counted}}}},
        ]
        return sum(
            [row["total"] async for row in self.collection.aggregate(stages, maxTimeMS=QUERY_TIMEOUT_MS)]
        )

    async def note(self, assets: Iterable[tuple[AssetState, bool]], transaction: Transaction) -> None:
        """Each asset comes with whether it is new."""
        latest: dict[str, EventOrder] = {}
        added = Counter[tuple[str, str]]()
        for asset, is_new in assets:
            latest[asset.namespace] = max(latest.get(asset.namespace, b""), asset.last)
            added[asset.namespace, asset.type] += is_new
        updates = [
            UpdateOne(
                {"_id": stored(name)},
                {"$max": {"last": last}, "$inc": {kind: added[name, kind] for kind in get_args(AssetType)}},
                upsert=True,
            )
            for name, last in latest.items()
        ]
        if updates:
            await transaction.write(lambda session: self.collection.bulk_write(updates, session=session))

    async def recount(self, namespaces: set[str] | None) -> None:
        """These or all, from their assets. Only the holder of the fold's lock may."""
        counts = {kind: {"$sum": {"$toInt": {"$eq": ["$type", kind]}}} for kind in get_args(AssetType)}
        wanted = {"$exists": True} if namespaces is None else {"$in": stored(namespaces)}
        group = {"$group": {"_id": "$namespace", **counts, "last": {"$max": "$last"}}}
        found = []
        async for row in self._assets.aggregate([{"$match": {"namespace": wanted}}, group]):
            await self.collection.replace_one({"_id": row["_id"]}, row, upsert=True)
            found.append(row["_id"])
        await self.collection.delete_many({"_id": wanted | {"$nin": found}})

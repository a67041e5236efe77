"""The `positions` and `losses` collections: what workers saw in Kafka, for the API, which has no Kafka."""

from dataclasses import astuple

from pymongo import UpdateOne

from wakeline_schemas.stats import FRESH_SECONDS, Loss, LostOffsets, Position
from wakeline_schemas.times import SECOND, format_time
from wakeline_store.clock import now
from wakeline_store.mongo.connection import Database, Document

_LISTED_LOSSES = 100
_POSITION_KEYS = ("topic", "partition", "start", "end", "committed", "measuredAt")  # in its fields' order


class Offsets:
    def __init__(self, database: Database) -> None:
        self._positions = database["positions"]
        self._losses = database["losses"]

    async def report(self, group: str, topics: tuple[str, ...], positions: list[Position]) -> None:
        updates = []
        for each in positions:
            fields: Document = {"group": group} | dict(zip(_POSITION_KEYS, astuple(each), strict=True))
            if each.committed is not None:
                fields["lastCommitted"] = each.committed
            updates.append(UpdateOne({"_id": f"{each.topic}:{each.partition}"}, {"$set": fields}, True))
        if updates:
            await self._positions.bulk_write(updates, ordered=False)
        # Topics that the group has stopped reading, and partitions that a recreated topic lacks.
        present = list({each.topic for each in positions})
        await self._positions.delete_many(
            {
                "group": group,
                "measuredAt": {"$lt": now() - FRESH_SECONDS * SECOND},
                "$or": [{"topic": {"$nin": list(topics)}}, {"topic": {"$in": present}}],
            }
        )

    async def positions(self) -> list[Position]:
        return [Position(*(row[key] for key in _POSITION_KEYS)) async for row in self._positions.find()]

    async def last_committed(self, topic: str, partition: int) -> int | None:
        """How far this database has read, which it knows also after Kafka has forgotten the group."""
        row = await self._positions.find_one({"_id": f"{topic}:{partition}"}) or {}
        return row.get("lastCommitted")

    async def record_loss(self, topic: str, partition: int, first: int, end: int) -> None:
        """Noticing one gap twice records it once."""
        await self._losses.update_one(
            {"_id": f"{topic}:{partition}:{first}"},
            {
                "$setOnInsert": {"topic": topic, "partition": partition, "first": first, "noticedAt": now()},
                "$max": {"end": end},
            },
            upsert=True,
        )

    async def lost(self) -> LostOffsets:
        size = {"$group": {"_id": None, "total": {"$sum": {"$subtract": ["$end", "$first"]}}}}
        ranges = [
            Loss(
                topic=row["topic"],
                partition=row["partition"],
                firstOffset=row["first"],
                lastOffset=row["end"] - 1,
                noticedAt=format_time(row["noticedAt"]),
            )
            async for row in self._losses.find(sort=[("noticedAt", -1)], limit=_LISTED_LOSSES)
        ]
        total = sum([row["total"] async for row in self._losses.aggregate([size])])
        return LostOffsets(total=total, ranges=ranges)

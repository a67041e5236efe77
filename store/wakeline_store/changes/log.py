"""The change log. Only a transaction under the fold's lock appends to it, so offsets have no gaps."""

from collections.abc import Set
from typing import NamedTuple

from pymongo import IndexModel, UpdateOne

from wakeline_lineage.changes.blanking import Blanker
from wakeline_schemas.ids import Key
from wakeline_store.changes import blocks
from wakeline_store.changes.blocks import BlockWriter, Entry, entries_of, holding
from wakeline_store.changes.rendered_ahead import RenderedAhead
from wakeline_store.clock import now
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document, Session
from wakeline_store.mongo.transaction import Transaction

_BLOCKS_PER_READ = 100
_OFFSETS_PER_QUERY = 500
_NO_END = 2**62
_FIRST = {"$ifNull": ["$first", "$_id"]}


class Head(NamedTuple):
    offset: int
    timestamp_ms: int


class OffsetRange(NamedTuple):
    """The entries in a range of offsets whose `eventType` and `entityType` fit a query."""

    after: int
    up_to: int = _NO_END
    kinds: Document | None = None

    def match(self) -> Document:
        return {"$and": [holding(self.after, self.up_to), self.kinds or {}]}


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self.collection = database["changes"]
        self._versions = database["versions"]
        self._meta = database["meta"]
        self._ahead = RenderedAhead()
        self._awaited: int | None = None  # the offset at which this process last began to read on

    async def create_indexes(self) -> None:
        indirect = IndexModel("cause", partialFilterExpression={"indirect": True})
        await self.collection.create_indexes([IndexModel("subject"), IndexModel("timestamp"), indirect])
        # A transaction is a poor place to create a collection, and on a sharded cluster an impossible one.
        await self._versions.create_indexes([IndexModel("_id")])

    async def read(self, after: int, limit: int = _NO_END, enough_bytes: int = _NO_END) -> list[Entry]:
        self._awaited = after + 1
        return await self.find(OffsetRange(after), limit, enough_bytes)

    async def find(
        self,
        offsets: OffsetRange,
        limit: int = _NO_END,
        enough_bytes: int = _NO_END,
        *,
        newest_first: bool = False,
    ) -> list[Entry]:
        found: list[Entry] = []
        step = -1 if newest_first else 1
        options: Document = {"batch_size": _BLOCKS_PER_READ, "max_time_ms": QUERY_TIMEOUT_MS}
        async with self.collection.find(
            offsets.match(), sort=[("_id", step)], limit=limit % _NO_END, **options
        ) as cursor:
            while len(found) < limit and enough_bytes > 0 and (block := await anext(cursor, None)):
                rendered = self._ahead.entries_of(block)
                entries = [e for e in rendered[::step] if offsets.after < e.offset <= offsets.up_to]
                found += entries
                enough_bytes -= sum(len(entry.body) for entry in entries)
        return found[:limit]

    async def at(self, offsets: Set[int]) -> dict[int, Entry]:
        """Those that are not pruned."""
        wanted = sorted(offsets)
        found: dict[int, Entry] = {}
        for start in range(0, len(wanted), _OFFSETS_PER_QUERY):
            clauses = [holding(offset - 1, offset) for offset in wanted[start : start + _OFFSETS_PER_QUERY]]
            async for block in self.collection.find({"$or": clauses}, max_time_ms=QUERY_TIMEOUT_MS):
                found |= {entry.offset: entry for entry in entries_of(block) if entry.offset in offsets}
        return found

    async def count(self, offsets: OffsetRange) -> int:
        ends = [{"$min": [{"$add": ["$_id", 1]}, offsets.up_to + 1]}, {"$max": [_FIRST, offsets.after + 1]}]
        total = {"_id": None, "entries": {"$sum": {"$max": [0, {"$subtract": ends}]}}}
        cursor = self.collection.aggregate(
            [{"$match": offsets.match()}, {"$group": total}], maxTimeMS=QUERY_TIMEOUT_MS
        )
        return sum(row["entries"] for row in await cursor.to_list(None))

    async def page(
        self, entity_types: dict[str, list[str]], start_ms: int, end_ms: int | None, after: int, limit: int
    ) -> tuple[list[Entry], int]:
        """Entries of the entity types wanted for each event type, and how many there are on all pages."""
        kinds = [
            {"eventType": kind, "entityType": {"$in": types}} for kind, types in entity_types.items() if types
        ]
        # Timestamps never fall, so a range of time is a range of offsets, which needs no sorting.
        first = await self._nearest({"$gte": start_ms}, 1)
        last = (await self.head()).offset if end_ms is None else await self._nearest({"$lte": end_ms}, -1)
        if not (kinds and first and last):
            return [], 0
        total = await self.count(OffsetRange(first - 1, last, {"$or": kinds}))
        return await self.find(OffsetRange(max(first - 1, after), last, {"$or": kinds}), limit), total

    async def _nearest(self, bound: Document, direction: int) -> int | None:
        """The lowest offset within a bound on time, or with -1 the highest."""
        row = await self.collection.find_one(
            {"timestamp": bound}, {"timestamp": 1}, sort=[("timestamp", direction)]
        )
        tied = row and await self.collection.find_one(
            {"timestamp": row["timestamp"]}, ["first"], sort=[("_id", direction)], hint=[("timestamp", 1)]
        )
        if not tied:
            return None
        return blocks.first_offset(tied) if direction == 1 else int(tied["_id"])

    async def head(self, session: Session | None = None) -> Head:
        head = await self._meta.find_one({"_id": "changes"}, session=session)
        return Head(head["offset"], head["timestamp"]) if head else Head(0, 0)

    def writer(self, head: Head) -> BlockWriter:
        # Timestamps never fall, although each fold may run on another machine's clock.
        return BlockWriter(head.offset, max(now() // 1_000, head.timestamp_ms))

    async def append(self, writer: BlockWriter, transaction: Transaction) -> None:
        if written := writer.finish():
            moved = {"$set": {"offset": writer.offset, "timestamp": written[0]["timestamp"]}}
            await transaction.write(lambda session: self.collection.insert_many(written, session=session))
            await transaction.write(
                lambda session: self._meta.update_one({"_id": "changes"}, moved, True, session=session)
            )
            if written[0]["first"] == self._awaited:
                self._ahead.start(written)

    async def mentioned(self, entity_keys: list[Key], session: Session) -> set[Key]:
        return set(
            await self.collection.distinct("subject", {"subject": {"$in": entity_keys}}, session=session)
        )

    async def versions(self, assets: list[Key], session: Session) -> dict[Key, int]:
        """Versions outlive a rebuild. An asset that is left out is at its first."""
        cursor = self._versions.find({"_id": {"$in": assets}}, batch_size=len(assets) + 1, session=session)
        return {row["_id"]: row["version"] for row in await cursor.to_list(None)}

    async def save_versions(self, versions: dict[Key, int], transaction: Transaction) -> None:
        updates = [
            UpdateOne({"_id": key}, {"$set": {"version": v}}, upsert=True) for key, v in versions.items()
        ]
        if updates:
            await transaction.write(lambda session: self._versions.bulk_write(updates, session=session))

    async def forget_versions(self, assets: set[Key], session: Session) -> None:
        await self._versions.delete_many({"_id": {"$in": list(assets)}}, session=session)

    async def blank(self, entity_keys: set[Key], erased: set[Key], blanker: Blanker) -> None:
        about = entity_keys | erased
        match = {
            "$or": [{"subject": {"$in": list(about)}}, {"cause": {"$in": list(erased)}, "indirect": True}]
        }
        async for block in self.collection.find(match, batch_size=_BLOCKS_PER_READ):
            items = blocks.items_of(block)
            blanked = [
                (entity_key, cause, blanker.blank(body, was_the_cause=cause in erased))
                if cause in erased or (blanker and entity_key in about)
                else (entity_key, cause, body)
                for entity_key, cause, body in items
            ]
            if blanked != items:
                await self.collection.update_one({"_id": block["_id"]}, blocks.rewritten(block, blanked))

    async def prune(self, before_ms: int, up_to_offset: int, *, dry_run: bool = False) -> int:
        last = min(await self._nearest({"$lt": before_ms}, -1) or 0, up_to_offset)
        count = await self.count(OffsetRange(0, last))
        if not dry_run:
            await self.collection.delete_many({"_id": {"$lte": last}})
            while block := await self.collection.find_one(holding(last, last)):
                unblanked_since = {"_id": block["_id"], "body": block["body"]}
                rest = blocks.without_start(block, last + 1)
                await self.collection.update_one(unblanked_since, rest)
        return count

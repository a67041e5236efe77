"""An event's exact bytes: compressed in its row, or in the `chunks` collection when too large for one."""

from collections.abc import AsyncIterator
from typing import Self, cast

from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.limits import MIB
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.compression import compress_all, decompress
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document, insert_absent
from wakeline_store.mongo.paging import BY_ID

_CHUNK_BYTES = 4 * MIB
_ROWS_PER_BATCH = 2_000


class Payloads:
    def __init__(self, database: Database) -> None:
        self._chunks = database["chunks"]
        self._events = database["events"]

    @classmethod
    def of(cls, generation: Generation) -> Self:
        return cls(cast(Database, generation.runs.collection.database))

    async def create_indexes(self) -> None:
        await self._chunks.create_index("event")

    async def attach(self, rows: list[Document], raws: list[bytes]) -> None:
        """Chunks are written here, before their row, so that no row lacks its payload."""
        for row, packed in zip(rows, await compress_all(raws), strict=True):
            if len(packed) <= _CHUNK_BYTES:
                row["payload"] = packed
            else:
                await self._write_chunks(row, packed)

    async def _write_chunks(self, row: Document, packed: bytes) -> None:
        # Two copies of one event may differ in whitespace; their chunks must not mix.
        copy = row["_id"] + content_key(packed)
        chunks: list[Document] = [
            {
                "_id": copy + index.to_bytes(2),
                "event": row["_id"],
                "data": packed[start : start + _CHUNK_BYTES],
            }
            for index, start in enumerate(range(0, len(packed), _CHUNK_BYTES))
        ]
        await insert_absent(self._chunks, chunks)
        row["chunks"] = [chunk["_id"] for chunk in chunks]

    async def read(self, row: Document) -> bytes | None:
        """None when the event was removed between reading its row and its chunks."""
        if "payload" in row:
            return decompress(row["payload"])
        chunks = await self._chunks.find({"_id": {"$in": row["chunks"]}}, sort=[("_id", 1)]).to_list(None)
        if len(chunks) < len(row["chunks"]):
            return None
        return decompress(b"".join(chunk["data"] for chunk in chunks))

    async def of_events(self, keys: list[Key]) -> AsyncIterator[tuple[Key, bytes]]:
        """One at a time, in any order. An event that is not stored, or no longer, is left out."""
        match = {"_id": {"$in": keys}, "$or": [{name: {"$exists": True}} for name in ("payload", "chunks")]}
        options: Document = {"batch_size": _ROWS_PER_BATCH, "max_time_ms": QUERY_TIMEOUT_MS, "hint": BY_ID}
        async with self._events.find(match, ["payload", "chunks"], **options) as cursor:
            async for row in cursor:
                if (raw := await self.read(row)) is not None:
                    yield row["_id"], raw

    async def delete(self, events: list[Key]) -> None:
        await self._chunks.delete_many({"event": {"$in": events}})

"""Leases let one process at a time do a job. They expire by the database's clock, not the holder's."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from pymongo import ReturnDocument

from wakeline_store.mongo.connection import Database, DatabaseError, Document, insert_absent

_REMEMBERED_NOTES = 4


@dataclass(slots=True)
class Lease:
    name: str
    # Greater than that of every earlier holder, so that a write can be made to refuse a stale one.
    token: int
    # The notes of earlier holders that let the lease expire instead of releasing it.
    abandoned: list[Any]
    sure_until: float  # by time.monotonic()
    is_lost: bool = False

    @property
    def seconds_left(self) -> float:
        """For how long nobody else can hold it. This runs out also while the database is out of reach."""
        return 0 if self.is_lost else max(self.sure_until - time.monotonic(), 0)


class Leases:
    def __init__(self, database: Database) -> None:
        self._collection = database["leases"]
        self._existing: set[str] = set()

    @contextlib.asynccontextmanager
    async def hold(self, name: str, seconds: float, note: Any = None) -> AsyncIterator[Lease | None]:
        """Yield the lease and keep renewing it, or yield None when another process holds it."""
        lease = await self._acquire(name, seconds, note)
        if lease is None:
            yield None
            return
        renewal = asyncio.create_task(self._renew(lease, seconds))
        released: Document = {"expires": None}
        try:
            yield lease
            released["notes"] = []
        finally:
            renewal.cancel()
            with contextlib.suppress(DatabaseError):  # it expires by itself
                await self._collection.update_one({"_id": name, "token": lease.token}, {"$set": released})

    async def drop(self, prefix: str) -> None:
        """Only for names that are never used again, since their tokens would start over."""
        await self._collection.delete_many({"_id": {"$regex": f"^{re.escape(prefix)}"}})

    async def _acquire(self, name: str, seconds: float, note: Any) -> Lease | None:
        if name not in self._existing:
            await insert_absent(self._collection, [{"_id": name, "token": 0, "expires": None, "notes": []}])
            self._existing.add(name)
        notes = {"$slice": [{"$concatArrays": ["$notes", {"$literal": [note]}]}, -_REMEMBERED_NOTES]}
        until = time.monotonic() + seconds
        document = await self._collection.find_one_and_update(
            {"_id": name, "$expr": {"$lt": ["$expires", "$$NOW"]}},
            [{"$set": {"token": {"$add": ["$token", 1]}, "expires": _in(seconds), "notes": notes}}],
            return_document=ReturnDocument.AFTER,
        )
        return None if document is None else Lease(name, document["token"], document["notes"][:-1], until)

    async def _renew(self, lease: Lease, seconds: float) -> None:
        while not lease.is_lost:
            await asyncio.sleep(seconds / 4)
            with contextlib.suppress(DatabaseError):
                mine = {"_id": lease.name, "token": lease.token, "expires": {"$ne": None}}
                until = time.monotonic() + seconds
                result = await self._collection.update_one(mine, [{"$set": {"expires": _in(seconds)}}])
                lease.is_lost, lease.sure_until = result.matched_count == 0, until


def _in(seconds: float) -> Document:
    return {"$add": ["$$NOW", int(seconds * 1_000)]}

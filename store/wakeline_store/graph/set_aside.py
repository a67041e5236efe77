"""The `aside` collection: outbox entries whose fold fails whatever the wait, each of one job."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_store.clock import now
from wakeline_store.graph.outbox import Entry, Outbox, UnreadableEntryError, decoded
from wakeline_store.mongo.codec import loaded, packed
from wakeline_store.mongo.connection import Collection, Document, Session


class AsideWork(msgspec.Struct):
    """All that is set aside of one job."""

    job: Key  # empty for work that belongs to none
    events: int
    sample: list[Key]
    reason: str
    since: int


class SetAside:
    def __init__(self, collection: Collection, outbox: Outbox) -> None:
        self.collection = collection
        self._outbox = outbox

    async def jobs(self) -> set[Key]:
        return set(await self.collection.distinct("job"))

    async def add(self, job: Key, entries: list[Entry], reason: str, session: Session) -> None:
        if documents := [
            _document(entry) | {"job": job, "reason": reason, "since": now()} for entry in entries if entry
        ]:
            await self.collection.insert_many(documents, session=session)

    async def add_unreadable(self, document: Document, reason: str, session: Session) -> None:
        about = {"job": b"", "events": [], "reason": reason, "since": now()}
        await self.collection.insert_one(about | {"body": document.get("body")}, session=session)
        await self._outbox.replace({document["_id"]: Entry()}, session)

    async def drop_unreadable(self) -> None:
        """No removal reaches these, since they name no events."""
        async for document in self.collection.find({"job": b"", "events": []}):
            try:
                decoded(document)
            except UnreadableEntryError:
                await self.collection.delete_one({"_id": document["_id"]})

    async def reasons(self, job: Key | None) -> dict[Key, str]:
        """The latest of one job, or of each."""
        rows = self.collection.find({} if job is None else {"job": job}, ["job", "reason"], sort=[("_id", 1)])
        return {row["job"]: row["reason"] async for row in rows}

    async def summary(self, limit: int) -> list[AsideWork]:
        """The oldest first."""
        # An event that was delivered again is in several entries, and counts once.
        by_event = {
            "_id": {"job": "$job", "event": "$events"},
            "latest": {"$max": {"entry": "$_id", "reason": "$reason"}},
            "since": {"$min": "$since"},
        }
        by_job = {
            "_id": "$_id.job",
            "events": {"$sum": {"$cond": ["$_id.event", 1, 0]}},
            "sample": {"$minN": {"input": "$_id.event", "n": 5}},
            "latest": {"$max": "$latest"},
            "since": {"$min": "$since"},
        }
        stages: list[Document] = [
            {"$unwind": {"path": "$events", "preserveNullAndEmptyArrays": True}},
            {"$group": by_event},
            {"$group": by_job},
            {"$set": {"reason": "$latest.reason"}},
            {"$unset": "latest"},
            {"$sort": {"since": 1}},
            {"$limit": limit},
        ]
        return [
            loaded(row | {"job": row["_id"]}, AsideWork) async for row in self.collection.aggregate(stages)
        ]

    async def events(self, jobs: Iterable[Key]) -> set[Key]:
        return {
            key
            async for row in self.collection.find({"job": {"$in": list(jobs)}}, ["events"])
            for key in row["events"]
        }

    async def entry_ids(self, job: Key | None) -> list[Any]:
        return await self.collection.distinct("_id", {} if job is None else {"job": job})

    async def return_to_outbox(self, entry_id: Any, session: Session) -> None:
        if document := await self.collection.find_one_and_delete({"_id": entry_id}, session=session):
            await self._outbox.collection.insert_one({"body": document["body"]}, session=session)

    async def forget(self, events: list[Key]) -> None:
        """For a removal. Only the holder of the fold's lock may."""
        gone = set(events)
        async for document in self.collection.find({"events": {"$in": events}}):
            if entry := decoded(document).without(gone):
                await self.collection.update_one({"_id": document["_id"]}, {"$set": _document(entry)})
            else:
                await self.collection.delete_one({"_id": document["_id"]})


def _document(entry: Entry) -> Document:
    events = {*(event_of(each.order) for each in entry.events()), *(each.event for each in entry.rejections)}
    # A cause quotes an event, which may be erased while this waits.
    tasks = [replace(task, cause=None) for task in entry.tasks]
    return {"body": packed(replace(entry, tasks=tasks)), "events": sorted(events)}

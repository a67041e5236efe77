"""The `outbox` collection: events that are durable but not yet folded, and what earlier folds left to do."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal

import msgspec
from bson import ObjectId
from msgspec.structs import replace

from wakeline_lineage.changes.announcing import Cause, Rejection
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import SECOND, event_of
from wakeline_store.mongo.codec import packed, unpacked
from wakeline_store.mongo.connection import Collection, Document, Session

# These bound one fold, and so its transaction and its memory. A cost counts items and bytes.
OCCURRENCES_PER_FOLD = 20_000
STRUCTURES_PER_FOLD = 3_000
COST_PER_FOLD = 60_000
COST_PER_ENTRY = 4_000
_OCCURRENCES_PER_ENTRY = 500
_ENTRIES_PER_FOLD = 500
_SHARE_BESIDE_TASKS = 0.1

TaskKind = Literal["structure", "rule", "statements", "long run", "lineage"]


class Task(msgspec.Struct, array_like=True, gc=False):
    """What a fold had no room for. Each step of a fold takes up those of its kind."""

    kind: TaskKind
    job: Key  # or the dataset of a DatasetEvent
    key: Key = b""  # a run or a lineage
    structure: Key = b""
    position: int = 0
    # For a rule: the runs in the baseline's group are still to be read from this lineage on (empty: all).
    # None when there is nothing more to read.
    after: Key | None = None
    occurrences: list[Occurrence] = []
    cause: Cause | None = None


class Entry(msgspec.Struct, array_like=True):
    occurrences: list[Occurrence] = []
    costs: dict[Key, int] = {}  # by structure
    rejections: list[Rejection] = []
    tasks: list[Task] = []
    is_silent: bool = False  # a repair or a migration, which announces nothing

    def __bool__(self) -> bool:
        return bool(self.occurrences or self.rejections or self.tasks)

    def events(self) -> list[Occurrence]:
        return [*self.occurrences, *(each for task in self.tasks for each in task.occurrences)]

    def without(self, events: set[Key]) -> "Entry":
        def kept(occurrences: list[Occurrence]) -> list[Occurrence]:
            return [each for each in occurrences if event_of(each.order) not in events]

        tasks = [replace(task, occurrences=kept(task.occurrences)) for task in self.tasks]
        tasks = [task for task in tasks if task.kind != "structure" or task.occurrences]
        rejections = [each for each in self.rejections if each.event not in events]
        return replace(self, occurrences=kept(self.occurrences), rejections=rejections, tasks=tasks)

    def split(self, is_wanted: Callable[[Key], bool], jobs: dict[Key, Key]) -> tuple["Entry", "Entry"]:
        """The work of the wanted jobs, and the rest. `jobs` is by structure; failed events have none."""
        wanted, rest = Entry(is_silent=self.is_silent), Entry(is_silent=self.is_silent)
        for each in self.occurrences:
            side = wanted if is_wanted(jobs.get(each.structure, b"")) else rest
            side.occurrences.append(each)
            side.costs[each.structure] = self.costs.get(each.structure, 0)
        for task in self.tasks:
            (wanted if is_wanted(task.job) else rest).tasks.append(task)
        (wanted if is_wanted(b"") else rest).rejections = self.rejections
        return wanted, rest


class UnreadableEntryError(Exception):
    def __init__(self, document: Document) -> None:
        super().__init__("An entry of the outbox cannot be decoded.")
        self.document = document


class Outbox:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    async def add(
        self,
        events: Iterable[tuple[Occurrence, EventStructure]],
        rejections: list[Rejection],
        *,
        is_silent: bool = False,
    ) -> None:
        entries, cost = [Entry(rejections=rejections, is_silent=is_silent)], 0
        for occurrence, structure in events:
            more = 0 if structure.key in entries[-1].costs else structure.cost
            if len(entries[-1].occurrences) >= _OCCURRENCES_PER_ENTRY or (
                more and cost + more > COST_PER_ENTRY
            ):
                entries.append(Entry(is_silent=is_silent))
                cost, more = 0, structure.cost
            entries[-1].occurrences.append(occurrence)
            entries[-1].costs[structure.key], cost = structure.cost, cost + more
        if documents := [{"body": packed(entry)} for entry in entries if entry]:
            await self.collection.insert_many(documents)

    async def newest(self) -> ObjectId | None:
        return await self._end(-1)

    async def oldest_time(self) -> int | None:
        """When the work that has waited longest came, to the second."""
        oldest = await self._end(1)
        return None if oldest is None else int(oldest.generation_time.timestamp()) * SECOND

    async def holds_up_to(self, newest: ObjectId) -> bool:
        return await self.collection.find_one({"_id": {"$lte": newest}}, ["_id"]) is not None

    async def length(self) -> int:
        return await self.collection.count_documents({})

    async def oldest(self, session: Session | None, share: float = 1) -> dict[Any, Entry]:
        """As much as one fold takes, or a share of that, and at least one entry. All or none are silent."""
        entries: dict[Any, Entry] = {}
        costs: dict[Key, int] = {}
        events, is_silent, has_tasks = 0, None, False
        options: Document = {"sort": [("_id", 1)], "limit": _ENTRIES_PER_FOLD, "batch_size": 50}
        async with self.collection.find({}, session=session, **options) as cursor:
            async for document in cursor:
                entry = decoded(document)
                if is_silent not in (None, entry.is_silent):
                    break
                entries[document["_id"]], is_silent = entry, entry.is_silent
                costs |= entry.costs
                events += len(entry.occurrences) + len(entry.rejections)
                # Tasks have a budget of their own, but must get done faster than new ones come.
                has_tasks |= bool(entry.tasks)
                if fills_a_fold(events, costs, share, _SHARE_BESIDE_TASKS if has_tasks else 1):
                    break
        return entries

    async def with_ids(self, entry_ids: list[Any], session: Session) -> dict[Any, Entry]:
        cursor = self.collection.find({"_id": {"$in": entry_ids}}, sort=[("_id", 1)], session=session)
        return {document["_id"]: decoded(document) async for document in cursor}

    async def replace(self, entries: dict[Any, Entry], session: Session) -> None:
        """What is left of an entry keeps its id, so that a reader who waits for it goes on waiting."""
        done = [key for key, entry in entries.items() if not entry and key is not None]
        await self.collection.delete_many({"_id": {"$in": done}}, session=session)
        for key, entry in entries.items():
            if entry:
                await self.collection.replace_one(
                    {"_id": key or ObjectId()}, {"body": packed(entry)}, True, session=session
                )

    async def forget(self, events: list[Key]) -> None:
        """So that none is folded and announced only to be removed. For the holder of the fold's lock."""
        gone = set(events)
        async for document in self.collection.find(batch_size=50):
            with suppress(UnreadableEntryError):  # the next fold sets it aside
                if (rest := (entry := decoded(document)).without(gone)) != entry:
                    await self.collection.update_one(document, {"$set": {"body": packed(rest)}})

    async def _end(self, side: int) -> ObjectId | None:
        entry = await self.collection.find_one({}, ["_id"], sort=[("_id", side)])
        return None if entry is None else ObjectId(entry["_id"])


def fills_a_fold(events: int, costs: dict[Key, int], share: float = 1, of_structures: float = 1) -> bool:
    """`costs` has each distinct structure once, since a repeat adds little to a fold."""
    return (
        events >= share * OCCURRENCES_PER_FOLD
        or len(costs) >= share * STRUCTURES_PER_FOLD
        or sum(costs.values()) >= share * of_structures * COST_PER_FOLD
    )


def decoded(document: Document) -> Entry:
    try:
        return unpacked(document["body"], Entry)
    except Exception as error:
        raise UnreadableEntryError(document) from error

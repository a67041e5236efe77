"""Failed events: their causes, their dismissal, and what replays made of them."""

from dataclasses import dataclass

import msgspec
from pymongo import UpdateOne

from wakeline_schemas.ids import Key
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import ErrorCode, Failure
from wakeline_schemas.replays import FailureQuery
from wakeline_store.clock import now
from wakeline_store.events.corrections import resolve_chains, resolved_by
from wakeline_store.events.reading import Selection
from wakeline_store.events.rows import error_fields, failure_of_row
from wakeline_store.events.selecting import presence
from wakeline_store.events.superseding import supersede_among, supersede_everywhere
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import QUERY_TIMEOUT_MS, Database, Document
from wakeline_store.mongo.paging import BY_ID, MAX_SKIP

_SAMPLES = 5
_KEPT_ATTEMPTS = 20


class Cause(msgspec.Struct):
    code: ErrorCode
    path: str
    producer: str | None
    message: str
    count: int
    first: int
    last: int
    samples: list[Key]


@dataclass(frozen=True, slots=True)
class Causes:
    total: int
    events: int
    page: list[Cause]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a replay made of one event."""

    event: Key
    corrected: Key | None = None
    # The parsed event's failure, or the code and message of what kept the event from a parsed event.
    failure: Failure | None = None
    obstacle: tuple[str, str] | None = None

    @property
    def problem(self) -> tuple[str, str] | None:
        return (self.failure.code, self.failure.message) if self.failure else self.obstacle


class Failures:
    def __init__(self, database: Database) -> None:
        self._events = database["events"]

    async def causes(self, query: FailureQuery) -> Causes:
        """Of the unresolved failures, the most frequent first."""
        wanted = {"errorCode": query.error_code, "producer": query.producer and mask_text(query.producer)}
        producer = {"$cond": [{"$gt": ["$producer", ""]}, "$producer", None]}  # an empty one is none
        cause = {"code": "$errorCode", "path": "$errorPath", "producer": producer}
        summary = {
            "count": {"$sum": 1},
            "first": {"$min": "$createdAt"},
            "last": {"$max": "$createdAt"},
            "samples": {"$lastN": {"input": "$_id", "n": _SAMPLES}},
        }
        page = [{"$sort": {"count": -1, "_id": 1}}, {"$skip": min(query.offset, MAX_SKIP)}]
        totals = {"$group": {"_id": None, "causes": {"$sum": 1}, "events": {"$sum": "$count"}}}
        pipeline: list[Document] = [
            {"$match": {"resolved": False} | {key: stored(text) for key, text in wanted.items() if text}},
            {"$match": presence("producer", query.has_producer)},
            {"$group": {"_id": cause, **summary}},
            {"$facet": {"page": [*page, {"$limit": query.limit}], "totals": [totals]}},
            {"$unwind": {"path": "$page", "preserveNullAndEmptyArrays": True}},
        ]
        cursor = self._events.aggregate(pipeline, hint="cause", allowDiskUse=True, maxTimeMS=QUERY_TIMEOUT_MS)
        rows = await cursor.to_list(None)
        [counts] = rows[0]["totals"] or [{"causes": 0, "events": 0}]
        groups = [row["page"] for row in rows if "page" in row]
        messages = await self._messages([group["samples"][-1] for group in groups])
        return Causes(counts["causes"], counts["events"], [_cause(group, messages) for group in groups])

    async def dismiss(self, key: Key, subject: str) -> None:
        await self._events.update_one({"_id": key, "resolved": False}, _dismissal(subject), hint=BY_ID)

    async def dismiss_all(self, selection: Selection, subject: str) -> int:
        unresolved = selection.narrowed({"resolved": False}).match
        result = await self._events.update_many(unresolved, _dismissal(subject), hint=selection.index)
        return result.modified_count

    async def record(self, outcomes: list[Outcome], replay: Key, subject: str) -> None:
        """Note the outcomes on the replayed events. Doing so twice for one replay changes nothing."""
        attempt = {"at": now(), "by": stored(subject), "replay": replay}
        if updates := [_note(outcome, attempt) for outcome in outcomes]:
            await self._events.bulk_write(updates, ordered=False)
        # Statuses are read after the links are written, so a correction that passes meanwhile is not missed.
        corrected = [outcome.corrected for outcome in outcomes if outcome.corrected]
        if corrected:
            passed = self._events.find(
                {"_id": {"$in": corrected}, "status": "processed"}, ["_id"], hint=BY_ID
            )
            await resolve_chains(self._events, [row["_id"] for row in await passed.to_list(None)])
        await supersede_among(self._events, [outcome.event for outcome in outcomes])

    async def supersede_earlier_corrections(self) -> None:
        await supersede_everywhere(self._events)

    async def _messages(self, keys: list[Key]) -> dict[Key, str]:
        messages, failed = {}, {"_id": {"$in": keys}, "status": "failed"}
        async for row in self._events.find(failed, ["errorCode", "error"], hint=BY_ID):
            failure = failure_of_row(row)
            messages[row["_id"]] = failure.faults[0].message if failure.faults else failure.message
        return messages


def _cause(group: Document, messages: dict[Key, str]) -> Cause:
    samples = group["samples"][::-1]
    return loaded(group | group["_id"] | {"message": messages.get(samples[0], ""), "samples": samples}, Cause)


def _dismissal(subject: str) -> Document:
    return {"$set": {"resolved": True, "dismissed": {"at": now(), "by": stored(subject)}}}


def _note(outcome: Outcome, attempt: Document) -> UpdateOne:
    attempt = attempt | {"result": "failed" if outcome.problem else "processed"}
    if outcome.problem:
        attempt["errorCode"] = outcome.problem[0]
    fields: Document = {}
    if outcome.corrected:
        attempt["corrected"] = outcome.corrected
        fields["correctedTo"] = {"$setUnion": [{"$ifNull": ["$correctedTo", []]}, [outcome.corrected]]}
        if not outcome.problem:
            fields |= resolved_by(outcome.corrected)
    elif outcome.failure:
        for name, value in error_fields(outcome.failure).items():
            fields[name] = {"$cond": [{"$eq": ["$status", "failed"]}, {"$literal": value}, "$$REMOVE"]}
    attempts = {"$concatArrays": [{"$ifNull": ["$attempts", []]}, {"$literal": [attempt]}]}
    fields["attempts"] = {"$slice": [attempts, -_KEPT_ATTEMPTS]}
    not_noted = {"status": {"$ne": "erased"}, "attempts.replay": {"$ne": attempt["replay"]}}
    return UpdateOne({"_id": outcome.event, **not_noted}, [{"$set": fields}], hint=BY_ID)

"""Events in the order in which they were finished, read from MongoDB's own history of writes."""

import base64
import zlib
from dataclasses import dataclass
from typing import Any

from bson import Timestamp
from pymongo.errors import OperationFailure

from wakeline_store.events.rows import StoredEvent, stored_event
from wakeline_store.mongo.connection import Database, Document
from wakeline_store.mongo.paging import BY_ID

# ChangeStreamHistoryLost, ChangeStreamFatalError and CappedPositionLost.
_HISTORY_LOST = (286, 280, 136)
_WAIT_MS = 20
# A router gives nothing until every shard has answered, so a short wait could leave every page empty.
_ROUTER_WAIT_MS = 1_000
_START_TRIES = 5
_CHECK_BYTES = 4
_STATUS_IN = {"insert": "fullDocument.status", "update": "updateDescription.updatedFields.status"}


class MalformedCursorError(Exception):
    pass


class HistoryLostError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class FeedPage:
    events: list[StoredEvent]
    next: str


class Feed:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._events = database["events"]
        self.is_sharded = False

    async def read(self, after: str | None, statuses: list[str], limit: int, generation: int) -> FeedPage:
        """`after` is a page's `next`, or "now", or None for the oldest history that is left."""
        if after is not None:
            start = {} if after == "now" else {"start_after": _token_of(after, statuses)}
            return await self._page(start, statuses, limit, generation)
        origin = await self._database["meta"].find_one({"_id": "feed"})
        since = origin["since"] if origin else Timestamp(1, 0)
        for _ in range(_START_TRIES):  # the oldest history can go between finding and reading it
            try:
                return await self._page({"start_at_operation_time": since}, statuses, limit, generation)
            except HistoryLostError:
                since = await self._oldest_kept(since)
        raise HistoryLostError

    async def _page(self, start: Document, statuses: list[str], limit: int, generation: int) -> FeedPage:
        events: list[StoredEvent] = []
        wait_ms = _ROUTER_WAIT_MS if self.is_sharded else _WAIT_MS
        try:
            async with self._events.watch(
                _outcome_changes(statuses), batch_size=limit, max_await_time_ms=wait_ms, **start
            ) as stream:
                is_at_end = False
                while len(events) < limit and not is_at_end:
                    finished = await _take(stream, limit - len(events))
                    is_at_end = len(finished) < limit - len(events)
                    events += await self._still_true(finished, generation)
                return FeedPage(events, _cursor_of(stream.resume_token, statuses))
        except OperationFailure as error:
            if error.code in _HISTORY_LOST:
                raise HistoryLostError from None
            raise

    async def _still_true(self, finished: list[Document], generation: int) -> list[StoredEvent]:
        """Leaves out what is erased, and a failure that has passed since: that has an entry further on."""
        if not finished:
            return []
        match = {"_id": {"$in": [change["key"] for change in finished]}}
        cursor = self._events.find(match, {"payload": False}, hint=BY_ID, batch_size=len(finished) + 1)
        rows = {(row["_id"], row["status"]): row for row in await cursor.to_list(None)}
        found = (rows.get((change["key"], change["status"])) for change in finished)
        return [stored_event(row, generation) for row in found if row]

    async def _oldest_kept(self, lost: Timestamp) -> Timestamp:
        """By bisection, because asking the oplog takes rights outside our database."""
        clock = (await self._database.command("ping"))["operationTime"]
        low, high = _as_number(lost), _as_number(clock)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if await self._is_kept(_as_timestamp(middle)) else (middle, high)
        return _as_timestamp(high)

    async def _is_kept(self, moment: Timestamp) -> bool:
        try:
            # Any write to the database ends this probe, so it does not read far.
            async with self._database.watch(
                [{"$project": {"_id": True}}],
                start_at_operation_time=moment,
                batch_size=1,
                max_await_time_ms=1,
            ) as stream:
                await stream.try_next()
        except OperationFailure as error:
            if error.code in _HISTORY_LOST:
                return False
            raise
        return True


def _outcome_changes(statuses: list[str]) -> list[Document]:
    """Only the key and the status leave the server."""
    kinds = [{"operationType": kind, field: {"$in": statuses}} for kind, field in _STATUS_IN.items()]
    status = {"$ifNull": [f"${field}" for field in _STATUS_IN.values()]}
    return [{"$match": {"$or": kinds}}, {"$project": {"key": "$documentKey._id", "status": status}}]


async def _take(stream: Any, most: int) -> list[Document]:
    changes: list[Document] = []
    while len(changes) < most and stream.alive and (change := await stream.try_next()) is not None:
        changes.append(change)
    return changes


def _as_number(moment: Timestamp) -> int:
    return moment.time << 32 | moment.inc


def _as_timestamp(number: int) -> Timestamp:
    return Timestamp(*divmod(number, 1 << 32))


def _cursor_of(token: Any, statuses: list[str]) -> str:
    data = bytes.fromhex(token["_data"])
    return base64.urlsafe_b64encode(_check(data, statuses) + data).decode().rstrip("=")


def _token_of(cursor: str, statuses: list[str]) -> Document:
    try:
        raw = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True)
    except ValueError:
        raise MalformedCursorError from None
    data = raw[_CHECK_BYTES:]
    if not data or raw[:_CHECK_BYTES] != _check(data, statuses):
        raise MalformedCursorError
    return {"_data": data.hex().upper()}


def _check(data: bytes, statuses: list[str]) -> bytes:
    """MongoDB takes some damaged tokens for other positions, and cannot resume under another filter."""
    return zlib.crc32(",".join(statuses).encode() + data).to_bytes(_CHECK_BYTES)

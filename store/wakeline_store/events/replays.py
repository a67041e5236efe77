"""Replays as stored jobs. One document holds a job's position and its counts, so they never disagree."""

import uuid
from collections import Counter
from typing import Any

import msgspec
from msgspec import field

from wakeline_schemas import jsontext
from wakeline_schemas.event_filters import FILTERS
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_schemas.masking import MASK
from wakeline_schemas.replays import ActionFilter, ReplayKind, ReplayState
from wakeline_schemas.times import EventOrder, order_of
from wakeline_store.clock import now
from wakeline_store.events.failures import Outcome
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.reading import EventReader, Selection
from wakeline_store.events.selecting import select_events
from wakeline_store.events.superseding import SUPERSEDED
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import Database, Document
from wakeline_store.mongo.paging import find_page

BATCH_BYTES = 4 * MIB

_BATCH_EVENTS = 500
_KEPT_PROBLEMS = 100
_INDEXES = (["state", "createdAt"], ["createdAt", "_id"], "event", "problems.event", "problems.corrected")
_UNFINISHED = {"state": {"$in": ["queued", "running"]}}
_CORRECTION_FIELDS = {"payload": "", "chunks": ""}
_CONTENT_FILTERS = {each.name for each in FILTERS if each.is_content}


class FailedReplay(msgspec.Struct):
    event: Key
    corrected: Key | None
    code: str
    message: str


class Replay(msgspec.Struct, rename="camel"):
    kind: ReplayKind
    dry_run: bool
    created_by: str
    event: Key | None = None  # either this or a filter
    filter: dict[str, Any] | None = None
    key: Key = field(default_factory=lambda: uuid.uuid4().bytes)
    created_at: int = field(default_factory=now)
    finished_at: int | None = None
    state: ReplayState = "queued"
    matched: int = 1
    processed: int = 0
    failed_by_code: dict[str, int] = {}
    problems: list[FailedReplay] = []
    corrected: Key | None = None  # of a single event
    error: str | None = None
    cancelled_by: str | None = None  # set at once, while the batch in hand is still finished and counted
    # Rises with every change of position, so that a worker that fell behind cannot count a batch again.
    step: int = 0
    position: EventOrder | None = None
    # The events in hand. Running them can take them out of the filter, so a resumed job needs their ids.
    batch: list[Key] = []

    @property
    def failed(self) -> int:
        return sum(self.failed_by_code.values())

    @property
    def is_finished(self) -> bool:
        return self.state in ("done", "cancelled")


class Replays:
    def __init__(self, database: Database, payloads: Payloads, reader: EventReader) -> None:
        self._replays = database["replays"]
        self._payloads = payloads
        self._reader = reader

    async def create_indexes(self) -> None:
        for keys in _INDEXES:
            await self._replays.create_index(keys)

    async def add(self, replay: Replay, correction: bytes | None, generation: Generation) -> None:
        """`correction` is the patch or the payload."""
        if replay.event is None:
            replay.matched = await self._reader.count(await self._select(replay, generation))
        row: Document = {
            "_id": replay.key,
            "kind": replay.kind,
            "dryRun": replay.dry_run,
            "createdBy": stored(replay.created_by),
            "createdAt": replay.created_at,
            "event": replay.event,
            "filter": jsontext.dumps(replay.filter),
            "state": replay.state,
            "matched": replay.matched,
            "batch": [replay.event] if replay.event else [],
            "step": 0,
        }
        if correction is not None:
            await self._payloads.attach([row], [correction])
        await self._replays.insert_one(row)

    async def get(self, key: Key) -> Replay | None:
        row = await self._replays.find_one({"_id": key}, {"payload": False})
        return None if row is None else _replay(row)

    async def page(self, offset: int, limit: int) -> tuple[int, list[Replay]]:
        newest_first = [("createdAt", -1), ("_id", -1)]
        brief = dict.fromkeys(("payload", "batch", "problems"), 0)
        total, rows = await find_page(self._replays, {}, newest_first, offset, limit, projection=brief)
        return total, [_replay(row) for row in rows]

    async def unfinished(self) -> list[Key]:
        rows = await self._replays.find(_UNFINISHED, ["_id"], sort=[("createdAt", 1)]).to_list(None)
        return [row["_id"] for row in rows]

    async def correction(self, replay: Replay) -> bytes | None:
        row = await self._replays.find_one({"_id": replay.key}, list(_CORRECTION_FIELDS))
        return await self._payloads.read(row) if row and row.keys() & _CORRECTION_FIELDS.keys() else None

    async def begin(self, replay: Replay) -> None:
        """Comes before any work, so a job that is still queued is known to have changed nothing."""
        await self._advance(replay, {"state": "running"})

    async def cancel(self, key: Key, subject: str) -> Replay | None:
        """Ends the job now, unless a batch is in hand: then a worker ends it after that batch."""
        wanted = {"_id": key, **_UNFINISHED, "cancelledBy": {"$exists": False}}
        await self._replays.update_one(wanted, {"$set": {"cancelledBy": stored(subject)}})
        replay = await self.get(key)
        if replay and not replay.is_finished and (replay.state == "queued" or not replay.batch):
            await self.finish(replay)
            return await self.get(key)
        return replay

    async def take_batch(self, replay: Replay, generation: Generation) -> bool:
        """Put the next matches in hand. False when there are none."""
        if replay.event is not None:
            return False
        selection = await self._select(replay, generation)
        keys, size = [], 0
        for event in await self._reader.page(
            selection, ascending=True, limit=_BATCH_EVENTS, after=replay.position
        ):
            keys.append(event.key)
            position, size = order_of(event.time, event.key), size + event.size
            if size >= BATCH_BYTES:
                break
        if keys:
            await self._advance(replay, {"state": "running", "batch": keys, "position": position})
        return bool(keys)

    async def count_batch(self, replay: Replay, outcomes: list[Outcome]) -> None:
        failures = [(outcome, outcome.problem) for outcome in outcomes if outcome.problem]
        processed = replay.processed + len(outcomes) - len(failures)
        fields: Document = {
            "state": "running",
            "batch": [],
            "processed": processed,
            "failedByCode": Counter(replay.failed_by_code) + Counter(code for _, (code, _) in failures),
            "matched": max(replay.matched, processed + replay.failed + len(failures)),
        }
        if replay.event and outcomes:
            fields["corrected"] = outcomes[0].corrected
        problems = [
            {"event": outcome.event, "corrected": outcome.corrected, "code": code, "message": stored(text)}
            for outcome, (code, text) in failures[: _KEPT_PROBLEMS - len(replay.problems)]
        ]
        await self._advance(replay, fields, {"$push": {"problems": {"$each": problems}}})

    async def finish(self, replay: Replay, error: str | None = None) -> None:
        shown = replay.filter and {
            name: MASK if name in _CONTENT_FILTERS else value for name, value in replay.filter.items()
        }
        await self._payloads.delete([replay.key])
        is_cut_short = replay.cancelled_by is not None and replay.processed + replay.failed < replay.matched
        state = "cancelled" if is_cut_short else "done"
        done = {"state": state, "finishedAt": now(), "filter": jsontext.dumps(shown), "error": error}
        await self._advance(replay, done | {"batch": []}, {"$unset": _CORRECTION_FIELDS})

    async def forget_event(self, key: Key) -> None:
        """For erasure: drop what jobs hold of this event, which is a correction and messages with paths."""
        await self._payloads.delete(await self._replays.distinct("_id", {"event": key}))
        # The step moves, so a worker that has the event in hand cannot report it afterwards.
        await self._replays.update_many(
            {"$or": [{"event": key}, {**_UNFINISHED, "batch": key}]}, {"$inc": {"step": 1}}
        )
        await self._replays.update_many({"event": key}, {"$unset": _CORRECTION_FIELDS})
        for side in ("event", "corrected"):
            await self._replays.update_many({f"problems.{side}": key}, {"$pull": {"problems": {side: key}}})

    async def _advance(self, replay: Replay, fields: Document, more: Document | None = None) -> None:
        change = {"$set": fields, "$inc": {"step": 1}, **(more or {})}
        await self._replays.update_one({"_id": replay.key, "step": replay.step}, change)

    async def _select(self, replay: Replay, generation: Generation) -> Selection:
        wanted = ActionFilter.model_validate(replay.filter)
        # Neither later arrivals nor its own corrections, which a slow clock could make look older.
        bounds: Document = {"createdAt": {"$lte": replay.created_at}, "madeBy": {"$ne": replay.key}}
        if replay.kind != "plain" and "resolved" not in wanted.given():
            bounds["resolved"] = {"$ne": True}  # tonight's patch is not for what was finished last week
        # Of a failure and its failed corrections only one is run, or one message would become several events.
        correction = {"replayOf": {"$exists": True}, "resolved": True}
        if replay.kind == "plain":
            bounds["$nor"] = [SUPERSEDED, correction | {"resolvedBy": {"$exists": True}}]
        else:
            bounds["$nor"] = [correction]
        return (await select_events(self._reader, wanted, generation)).narrowed(bounds)


def _replay(row: Document) -> Replay:
    return loaded(row | {"key": row["_id"], "filter": jsontext.loads(row["filter"])}, Replay)

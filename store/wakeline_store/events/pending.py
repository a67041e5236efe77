"""The queue of events that came by HTTP. A row is in it while it has `claimableAt`."""

import uuid

from wakeline_schemas.ids import Key
from wakeline_schemas.limits import BATCH_BYTES, BATCH_EVENTS, MIB
from wakeline_schemas.times import SECOND
from wakeline_store.clock import now
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.reading import EventReader
from wakeline_store.events.rows import Arrival, new_row, outcome_fields, spread_receipts
from wakeline_store.mongo.connection import Database, Document, insert_absent
from wakeline_store.mongo.shared_inserts import SharedInserts

# A claim only spares work: if two workers take one event, both get the same result.
_CLAIM_TIME = 10 * SECOND
_SMALL_BYTES = MIB


class PendingQueue:
    def __init__(self, database: Database, payloads: Payloads, reader: EventReader) -> None:
        self._events = database["events"]
        self._payloads = payloads
        self._reader = reader
        self._shared = SharedInserts(self._events)

    async def add(self, arrivals: list[Arrival], *, fail_at_once: bool = True) -> dict[Key, str]:
        """Store the events durably, and give each one's status. A duplicate leaves its row as it is."""
        firsts = {arrival.parsed.key: arrival for arrival in reversed(arrivals)}
        # A large payload is written ahead of its row, so only then must a duplicate be known beforehand.
        is_small = sum(len(arrival.parsed.raw) for arrival in firsts.values()) <= _SMALL_BYTES
        statuses = {} if is_small else await self._reader.statuses(list(firsts))
        moment = now()
        rows: list[Document] = []
        for key, arrival in firsts.items():
            if key not in statuses:
                # A failed event is queued too, so that a worker sees every event once.
                row = new_row(arrival, moment) | {"status": "pending", "claimableAt": 0}
                if arrival.parsed.failure and fail_at_once:
                    row |= outcome_fields(arrival.parsed, [], moment)
                rows.append(row)
        spread_receipts(rows)
        await self._payloads.attach(rows, [firsts[row["_id"]].parsed.raw for row in rows])
        raced = await (self._shared.insert_absent(rows) if is_small else insert_absent(self._events, rows))
        statuses |= {row["_id"]: row["status"] for row in rows}
        if raced:
            statuses |= await self._reader.statuses([row["_id"] for row in raced])
        return statuses

    async def claim(self) -> list[Key]:
        moment = now()
        free: Document = {"claimableAt": {"$lte": moment}}
        keys, size = [], 0
        cursor = self._events.find(
            free, ["size"], sort=[("claimableAt", 1)], limit=BATCH_EVENTS, batch_size=BATCH_EVENTS
        )
        for row in await cursor.to_list(None):
            keys.append(row["_id"])
            size += row["size"]
            if size >= BATCH_BYTES:
                break
        if not keys:
            return []
        claim = uuid.uuid4().bytes
        taken = await self._events.update_many(
            {"_id": {"$in": keys}, **free}, {"$set": {"claim": claim, "claimableAt": moment + _CLAIM_TIME}}
        )
        if taken.modified_count == len(keys):
            return keys
        mine = self._events.find({"_id": {"$in": keys}, "claim": claim}, ["_id"])
        return [row["_id"] for row in await mine.to_list(None)]

    async def finish(self, keys: list[Key]) -> None:
        """The queue's counterpart of committing an offset."""
        await self._events.update_many({"_id": {"$in": keys}}, {"$unset": {"claim": "", "claimableAt": ""}})

    async def requeue(self, key: Key) -> None:
        await self._events.update_one({"_id": key, "status": "failed"}, {"$set": {"claimableAt": 0}})

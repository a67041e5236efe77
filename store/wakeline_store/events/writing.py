"""Writing events. Each is inserted once, and afterwards its status only rises."""

from pymongo import UpdateOne

from wakeline_lineage.parse.parser import Verdict
from wakeline_schemas.ids import Key
from wakeline_store.clock import now
from wakeline_store.events.corrections import resolve_chains
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.rows import (
    BY_ID,
    FAILURE_FIELDS,
    Arrival,
    lineage_fields,
    new_row,
    outcome_fields,
    shape_field,
)
from wakeline_store.mongo.connection import Database, Document, insert_absent


class EventWriter:
    def __init__(self, database: Database, payloads: Payloads) -> None:
        self._events = database["events"]
        self._payloads = payloads

    async def look_up(self, keys: list[Key], generations: list[int]) -> dict[Key, Document]:
        """The status and shapes of those that are stored already."""
        fields = ["status", "replayOf", "resolvedBy", "claimableAt", *map(shape_field, generations)]
        rows = await self._events.find({"_id": {"$in": keys}}, fields, batch_size=len(keys) + 1).to_list(None)
        return {row["_id"]: row for row in rows}

    async def settle(
        self, arrivals: list[Arrival], known: dict[Key, Document], generations: list[int]
    ) -> None:
        """Give each event its final status, by one insert for an event that is new."""
        moment = now()
        new = [arrival for arrival in arrivals if arrival.verdict.key not in known]
        rows = [new_row(arrival, moment) for arrival in new]
        for row, arrival in zip(rows, new, strict=True):
            row |= outcome_fields(arrival.verdict, generations, moment)
        await self._payloads.attach(rows, [arrival.verdict.raw for arrival in new])
        raced: dict[Key, Document] = {row["_id"]: {} for row in await insert_absent(self._events, rows)}
        stored = known | raced
        updates = [
            update
            for arrival in arrivals
            if arrival.verdict.key in stored
            for update in _raises(arrival.verdict, stored[arrival.verdict.key], generations, moment)
        ]
        if updates:
            await self._events.bulk_write(updates, ordered=False)
        # A correction that failed at first may pass now, by a replay or by a redelivery.
        passed = (arrival.verdict.key for arrival in arrivals if arrival.verdict.failure is None)
        await resolve_chains(self._events, [key for key in passed if _may_be_correction(known.get(key, {}))])


def _may_be_correction(row: Document) -> bool:
    return row.get("status") == "failed" or "replayOf" in row


def _raises(verdict: Verdict, row: Document, generations: list[int], moment: int) -> list[UpdateOne]:
    """`row` is what was last seen of the event. It only spares writes; the filters decide."""
    status = row.get("status")
    lower = ["pending"] if verdict.failure else ["pending", "failed"]
    updates = []
    if status is None or status in lower:
        change: Document = {"$set": outcome_fields(verdict, generations, moment)}
        if verdict.failure is None:
            change["$unset"] = dict.fromkeys(FAILURE_FIELDS, "")
        elif "resolvedBy" in row:  # corrected while it was pending
            change["$set"]["resolved"] = True
        updates.append(UpdateOne({"_id": verdict.key, "status": {"$in": lower}}, change, hint=BY_ID))
    if verdict.failure is None:
        updates += [
            UpdateOne(
                {"_id": verdict.key, "status": "processed", shape_field(generation): {"$exists": False}},
                {"$set": lineage_fields(verdict, [generation])},
                hint=BY_ID,
            )
            for generation in generations
            if status in (None, "processed") and shape_field(generation) not in row
        ]
    return updates

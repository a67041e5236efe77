"""Writing events. Each is inserted once, and afterwards its status only rises."""

from pymongo import UpdateOne

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_schemas.ids import Key
from wakeline_store.clock import now
from wakeline_store.events.corrections import resolve_chains
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.rows import FAILURE_FIELDS, Arrival, new_row, outcome_fields, spread_receipts
from wakeline_store.graph.history import receipt_field, structure_field, structure_link
from wakeline_store.mongo.connection import Database, Document, insert_absent
from wakeline_store.mongo.paging import BY_ID


class EventWriter:
    def __init__(self, database: Database, payloads: Payloads) -> None:
        self._events = database["events"]
        self._payloads = payloads

    async def look_up(self, keys: list[Key], generations: list[int]) -> dict[Key, Document]:
        """The status, receipt and structures of those that are stored already."""
        fields = ["status", "replayOf", "resolvedBy", "claimableAt", "createdAt"]
        fields += [*map(structure_field, generations), *map(receipt_field, generations)]
        rows = await self._events.find({"_id": {"$in": keys}}, fields, batch_size=len(keys) + 1).to_list(None)
        return {row["_id"]: row for row in rows}

    async def record_receipt(self, arrivals: list[Arrival], moment: int) -> None:
        """Store new events as pending. They are not queued, since their source repeats them after a crash."""
        rows = [new_row(arrival, moment) | {"status": "pending"} for arrival in arrivals]
        spread_receipts(rows)
        await self._payloads.attach(rows, [arrival.parsed.raw for arrival in arrivals])
        await insert_absent(self._events, rows)

    async def write_outcomes(
        self, arrivals: list[Arrival], known: dict[Key, Document], generations: list[int]
    ) -> None:
        """Give each event its final status, by one insert for an event that is new."""
        moment = now()
        new = [arrival for arrival in arrivals if arrival.parsed.key not in known]
        rows = [new_row(arrival, moment) for arrival in new]
        for row, arrival in zip(rows, new, strict=True):
            row |= outcome_fields(arrival.parsed, generations, moment)
        await self._payloads.attach(rows, [arrival.parsed.raw for arrival in new])
        raced: dict[Key, Document] = {row["_id"]: {} for row in await insert_absent(self._events, rows)}
        present = known | raced
        updates = [
            update
            for arrival in arrivals
            if arrival.parsed.key in present
            for update in _raises(arrival.parsed, present[arrival.parsed.key], generations, moment)
        ]
        if updates:
            await self._events.bulk_write(updates, ordered=False)
        # A correction that failed at first may pass now, by a replay or by a redelivery.
        passed = (arrival.parsed.key for arrival in arrivals if arrival.parsed.failure is None)
        await resolve_chains(self._events, [key for key in passed if _may_be_correction(known.get(key, {}))])


def _may_be_correction(row: Document) -> bool:
    return row.get("status") == "failed" or "replayOf" in row


def _raises(parsed: ParsedEvent, row: Document, generations: list[int], moment: int) -> list[UpdateOne]:
    """`row` is what was last seen of the event. It only spares writes; the filters decide."""
    status, received = row.get("status"), row.get("createdAt")
    lower = ["pending"] if parsed.failure else ["pending", "failed"]
    updates = []
    if status is None or status in lower:
        change: Document = {"$set": outcome_fields(parsed, generations, moment, received)}
        if parsed.failure is None:
            change["$unset"] = dict.fromkeys(FAILURE_FIELDS, "")
        elif "resolvedBy" in row:  # corrected while it was pending
            change["$set"]["resolved"] = True
        updates.append(UpdateOne({"_id": parsed.key, "status": {"$in": lower}}, change, hint=BY_ID))
    if parsed.failure is None:
        updates += [
            UpdateOne(
                {"_id": parsed.key, "status": "processed", structure_field(generation): {"$exists": False}},
                {"$set": structure_link(parsed, [generation], received)},
                hint=BY_ID,
            )
            for generation in generations
            if status in (None, "processed") and structure_field(generation) not in row
        ]
    return updates

"""The documents of the `events` collection, and their indexes."""

from typing import Literal, NamedTuple

import msgspec
from pydantic.alias_generators import to_camel
from pymongo import IndexModel

from wakeline_lineage.parse.header import Header
from wakeline_lineage.parse.parsed import ParsedEvent, PayloadForm
from wakeline_lineage.rules.occurrence import is_misdated
from wakeline_schemas import jsontext
from wakeline_schemas.confinement import Patterns
from wakeline_schemas.event_filters import FILTERS
from wakeline_schemas.ids import Key, short_key
from wakeline_schemas.problems import Failure, Problem
from wakeline_schemas.queries import EventStatus
from wakeline_store.graph.history import structure_field, structure_link
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.paging import filter_index, sparse_index

STATUSES = ["failed", "pending", "processed"]
_HEADER_FIELDS = {field: to_camel(field) for field in Header.__struct_fields__ if field != "event_time"}
FAILURE_FIELDS = ["errorCode", "errorPath", "error", "resolved", "dismissed", "confinedTo"]


class Correction(NamedTuple):
    original: Key
    replay: Key


class Arrival(msgspec.Struct, gc=False):
    parsed: ParsedEvent
    origin: Document | None = None  # topic, partition and offset
    sender: str = "kafka"
    correction: Correction | None = None
    confined_to: Patterns | None = None


class Dismissal(msgspec.Struct):
    at: int
    by: str


class ReplayAttempt(Dismissal, rename="camel"):
    result: Literal["processed", "failed"]
    replay: Key
    error_code: str | None = None
    corrected: Key | None = None


class StoredEvent(msgspec.Struct, kw_only=True, rename="camel"):
    key: Key = msgspec.field(name="_id")
    status: EventStatus
    time: int  # the event's own, or else when it was stored
    created_at: int
    size: int
    processed_at: int | None = None
    sender: str = "kafka"
    origin: Document | None = None
    form: PayloadForm = "json"
    claimed_until: int | None = None
    resolved: bool | None = None  # None unless it is failed
    resolved_by: Key | None = None
    replay_of: Key | None = None
    dismissed: Dismissal | None = None
    attempts: list[ReplayAttempt] = []
    confined_to: Patterns | None = None  # kept with a failure, so that no replay gets around it
    header: Header
    failure: Failure | None = None
    warnings: list[Problem] = []
    structure: Key | None = None
    raw: bytes = b""  # loaded on request

    def is_held_at(self, moment: int) -> bool:
        """Whether a worker's claim on it still lasts."""
        return self.claimed_until is not None and self.claimed_until > moment


INDEXES = [
    *(filter_index(each.name) for each in FILTERS if each.name != "asset"),
    # Covers the grouping of failures, which so never reads a payload.
    IndexModel(
        ["resolved", "errorCode", "errorPath", "producer", "createdAt", "_id"],
        name="cause",
        partialFilterExpression={"resolved": False},
    ),
    IndexModel("short", name="short"),
    sparse_index("correctedTo"),
    sparse_index("claimableAt"),
]


def new_row(arrival: Arrival, now: int) -> Document:
    """All but the payload and the outcome. A field with no value is left out."""
    parsed, header = arrival.parsed, arrival.parsed.header
    row: Document = {"_id": parsed.key, "short": short_key(parsed.key), "time": header.event_time}
    row["createdAt"], row["size"] = now, len(parsed.raw)
    if header.event_time is None:
        row["time"], row["timeless"] = now, True
    for field, name in _HEADER_FIELDS.items():
        if (text := getattr(header, field)) is not None:
            row[name] = text if text.isascii() else stored(text)  # spares a call for each field
    if header.written_run_id == header.run_id:
        row.pop("writtenRunId", None)
    if parsed.form != "json":
        row["form"] = parsed.form
    if arrival.origin:
        row["origin"] = arrival.origin
    else:
        row["sender"] = stored(arrival.sender)
    if parsed.failure and arrival.confined_to is not None:
        row["confinedTo"] = jsontext.dumps(arrival.confined_to)
    if arrival.correction:
        row["replayOf"], row["madeBy"] = arrival.correction
    return row


def spread_receipts(rows: list[Document]) -> None:
    """Misdated events that come together are received a microsecond apart, and so keep their own order."""
    misdated = [row for row in rows if is_misdated(row["time"], row["createdAt"])]
    for place, row in enumerate(sorted(misdated, key=lambda row: (row["time"], row["_id"]))):
        row["createdAt"] += place


def outcome_fields(
    parsed: ParsedEvent, generations: list[int], now: int, received: int | None = None
) -> Document:
    if parsed.failure is not None:
        return {"status": "failed", "processedAt": now, "resolved": False, **error_fields(parsed.failure)}
    fields = structure_link(parsed, generations, received)
    fields["status"], fields["processedAt"] = "processed", now
    if parsed.warnings:
        fields["warnings"] = jsontext.dumps([tuple(warning) for warning in parsed.warnings])
    return fields


def error_fields(failure: Failure) -> Document:
    error = jsontext.dumps([failure.message, [tuple(fault) for fault in failure.faults]])
    return {"errorCode": failure.code, "errorPath": stored(failure.cause_path), "error": error}


def failure_of_row(row: Document) -> Failure:
    message, faults = jsontext.loads(row["error"])
    return Failure(row["errorCode"], message, tuple(Problem(*fault) for fault in faults))


def stored_event(row: Document, generation: int) -> StoredEvent:
    header = {field: row.get(name) for field, name in _HEADER_FIELDS.items()}
    header["written_run_id"] = header["written_run_id"] or header["run_id"]
    derived = {
        "header": header | {"event_time": None if row.get("timeless") else row["time"]},
        "claimedUntil": row.get("claimableAt") if "claim" in row else None,
        "failure": failure_of_row(row) if row["status"] == "failed" else None,
        "warnings": jsontext.loads(row.get("warnings", b"[]")),
        "confinedTo": jsontext.loads(row["confinedTo"]) if "confinedTo" in row else None,
        "structure": row.get(structure_field(generation)),
    }
    return loaded(row | derived, StoredEvent)

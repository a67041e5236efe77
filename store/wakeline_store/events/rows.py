"""The documents of the `events` collection, and their indexes."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import msgspec
from pymongo import IndexModel

from wakeline_lineage.parse.header import Header
from wakeline_lineage.parse.parsed import ParsedEvent, PayloadForm
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, short_key
from wakeline_schemas.problems import Failure, Problem
from wakeline_schemas.queries import EventStatus
from wakeline_schemas.times import order_of
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.encoding import loaded_text, stored_text

# Left to choose, the planner races the status index against it, and sometimes scans every event.
BY_ID = "_id_"

STATUSES = ["failed", "pending", "processed"]
OCCURRENCE_FIELDS = ["time", "eventType", "runId", "parentRunId", "rootRunId"]
FAILURE_FIELDS = ["errorCode", "errorPath", "error", "resolved", "dismissed"]


class Correction(NamedTuple):
    original: Key
    replay: Key


class Arrival(msgspec.Struct, gc=False):
    parsed: ParsedEvent
    origin: Document | None = None  # topic, partition and offset
    sender: str = "kafka"
    correction: Correction | None = None


@dataclass(slots=True)
class StoredEvent:
    key: Key
    status: EventStatus
    time: int  # the event's own, or else when it was stored
    header: Header
    created_at: int
    processed_at: int | None
    sender: str
    origin: Document | None
    failure: Failure | None
    warnings: list[Problem]
    structure: Key | None
    form: PayloadForm
    size: int
    claimed_until: int | None
    resolved: bool | None  # None unless it is failed
    resolved_by: Key | None
    replay_of: Key | None
    dismissed: Document | None
    attempts: list[Document]
    raw: bytes = b""  # loaded on request

    def is_held_at(self, moment: int) -> bool:
        """Whether a worker's claim on it still lasts."""
        return self.claimed_until is not None and self.claimed_until > moment


@cache
def structure_field(generation: int) -> str:
    return f"shape{generation}"


def filter_index(field: str) -> IndexModel:
    """Serves one filter in the order of the list. Rows without the field cost it nothing."""
    keys = [(field, 1), ("time", 1), ("_id", 1)]
    if field == "status":
        return IndexModel(keys, name=field)
    return IndexModel(keys, name=field, partialFilterExpression={field: {"$exists": True}})


INDEXES = [
    *map(filter_index, ("status", "runId", "jobName", "jobNamespace", "eventType", "producer", "errorCode")),
    *map(filter_index, ("resolved", "errorPath")),
    # Covers the grouping of failures, which so never reads a payload.
    IndexModel(
        ["resolved", "errorCode", "errorPath", "producer", "createdAt", "_id"],
        name="cause",
        partialFilterExpression={"resolved": False},
    ),
    IndexModel("short", name="short"),
    IndexModel("correctedTo", partialFilterExpression={"correctedTo": {"$exists": True}}),
    IndexModel("claimableAt", partialFilterExpression={"claimableAt": {"$exists": True}}),
]


def new_row(arrival: Arrival, now: int) -> Document:
    """All but the payload and the outcome. A field with no value is left out."""
    parsed, header = arrival.parsed, arrival.parsed.header
    row: Document = {
        "_id": parsed.key,
        "short": short_key(parsed.key),
        "time": header.event_time,
        "createdAt": now,
        "size": len(parsed.raw),
    }
    if header.event_time is None:
        row["time"], row["timeless"] = now, True
    if header.event_type is not None:
        row["eventType"] = header.event_type
    if header.producer is not None:
        row["producer"] = stored_text(header.producer)
    if header.run_id is not None:
        row["runId"] = stored_text(header.run_id)
    if header.written_run_id != header.run_id:
        row["writtenRunId"] = stored_text(header.written_run_id)
    if header.job_namespace is not None:
        row["jobNamespace"] = stored_text(header.job_namespace)
    if header.job_name is not None:
        row["jobName"] = stored_text(header.job_name)
    if parsed.form != "json":
        row["form"] = parsed.form
    if arrival.origin:
        row["origin"] = arrival.origin
    else:
        row["sender"] = stored_text(arrival.sender)
    if arrival.correction:
        row["replayOf"], row["madeBy"] = arrival.correction
    return row


def outcome_fields(parsed: ParsedEvent, generations: list[int], now: int) -> Document:
    if parsed.failure is not None:
        return {"status": "failed", "processedAt": now, "resolved": False, **error_fields(parsed.failure)}
    fields = structure_link(parsed, generations)
    fields["status"], fields["processedAt"] = "processed", now
    if parsed.warnings:
        fields["warnings"] = jsontext.dumps([tuple(warning) for warning in parsed.warnings])
    return fields


def error_fields(failure: Failure) -> Document:
    error = jsontext.dumps([failure.message, [tuple(fault) for fault in failure.faults]])
    return {"errorCode": failure.code, "errorPath": stored_text(failure.cause_path), "error": error}


def failure_of_row(row: Document) -> Failure:
    message, faults = jsontext.loads(row["error"])
    return Failure(row["errorCode"], message, tuple(Problem(*fault) for fault in faults))


def structure_link(parsed: ParsedEvent, generations: list[int]) -> Document:
    assert parsed.derived is not None
    fields: Document = {
        structure_field(generation): parsed.derived.structure.key for generation in generations
    }
    if parsed.parent is not None:
        if parsed.parent.run_id is not None:
            fields["parentRunId"] = stored_text(parsed.parent.run_id)
        if parsed.parent.root_run_id is not None:
            fields["rootRunId"] = stored_text(parsed.parent.root_run_id)
    return fields


def stored_event(row: Document, generation: int) -> StoredEvent:
    run_id = loaded_text(row.get("runId"))
    header = Header(
        event_time=None if row.get("timeless") else row["time"],
        event_type=row.get("eventType"),
        producer=loaded_text(row.get("producer")),
        run_id=run_id,
        written_run_id=loaded_text(row.get("writtenRunId")) or run_id,
        job_namespace=loaded_text(row.get("jobNamespace")),
        job_name=loaded_text(row.get("jobName")),
    )
    return StoredEvent(
        key=row["_id"],
        status=row["status"],
        time=row["time"],
        header=header,
        created_at=row["createdAt"],
        processed_at=row.get("processedAt"),
        sender=loaded_text(row.get("sender", "kafka")),
        origin=row.get("origin"),
        failure=failure_of_row(row) if row["status"] == "failed" else None,
        warnings=[Problem(*warning) for warning in jsontext.loads(row.get("warnings", b"[]"))],
        structure=row.get(structure_field(generation)),
        form=row.get("form", "json"),
        size=row["size"],
        claimed_until=row.get("claimableAt") if "claim" in row else None,
        resolved=row.get("resolved"),
        resolved_by=row.get("resolvedBy"),
        replay_of=row.get("replayOf"),
        dismissed=row.get("dismissed"),
        attempts=row.get("attempts", []),
    )


def occurrence_of_row(row: Document, generation: int) -> Occurrence:
    return Occurrence(
        row[structure_field(generation)],
        order_of(row["time"], row["_id"]),
        row.get("eventType"),
        loaded_text(row.get("runId")),
        loaded_text(row.get("parentRunId")),
        loaded_text(row.get("rootRunId")),
    )

"""The audit log. An entry is written before its action begins, and is never removed."""

from typing import Any, Literal

import structlog
from pymongo import IndexModel

from wakeline_schemas.audit import AuditEntry, AuditQuery, Details, Outcome
from wakeline_schemas.masking import mask_text
from wakeline_schemas.times import format_time
from wakeline_store.clock import now
from wakeline_store.mongo.codec import loaded, stored
from wakeline_store.mongo.connection import Database, DatabaseError, Document, describe
from wakeline_store.mongo.paging import filter_index, find_page
from wakeline_store.mongo.window import Window

log = structlog.get_logger()


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._entries = database["audit"]

    async def create_indexes(self) -> None:
        by_time = IndexModel(["time", "_id"], name="time")
        await self._entries.create_indexes([by_time, filter_index("actor"), filter_index("target")])

    async def begin(
        self, actor: str, via: Literal["api", "database"], action: str, target: str | None, details: Details
    ) -> Any:
        """The entry's key. Its outcome is unknown until `end`."""
        row = {"time": now(), "actor": actor, "via": via, "action": action, "target": target}
        row |= {"outcome": "unknown", "status": None, "details": details}
        return (await self._entries.insert_one(_safe(row))).inserted_id

    async def end(
        self, key: Any, outcome: Outcome, status: int | None, target: str | None, details: Details
    ) -> None:
        """The action is over either way, so a failure here must not be reported as the action's."""
        fields = {"outcome": outcome, "status": status, "target": target, "details": details}
        try:
            await self._entries.update_one({"_id": key}, {"$set": _safe(fields)})
        except DatabaseError as error:
            log.warning("an audit entry lacks its outcome", outcome=outcome, reason=describe(error))

    async def page(self, query: AuditQuery) -> tuple[int, list[AuditEntry]]:
        wanted = {"actor": query.actor, "target": query.target}
        match = stored({field: value for field, value in wanted.items() if value is not None})
        match |= Window(query.start, query.end).match()
        newest_first = [("time", -1), ("_id", -1)]
        total, rows = await find_page(self._entries, match, newest_first, query.offset, query.limit)
        return total, [_entry(row) for row in rows]


def _safe(value: Any) -> Any:
    """A subject or a name may hold a credential, or a lone surrogate, which BSON refuses."""
    if isinstance(value, dict):
        return {key: _safe(item) for key, item in value.items()}
    return mask_text(value).encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _entry(row: Document) -> AuditEntry:
    return loaded(row | {"time": format_time(row["time"])}, AuditEntry)

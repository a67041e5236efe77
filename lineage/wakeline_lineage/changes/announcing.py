"""From what happened to an entity to its change events."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from wakeline_lineage.changes.snapshot import AssetSnapshot, Difference, Json, compare
from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import ChangeType, EntityType, entity_id
from wakeline_schemas.ids import Key, event_id
from wakeline_schemas.kinds import RunState

FIRST_VERSION = 1  # versions are counted in tenths
MAX_CHANGE_BYTES = 512 * 1024

# Ever harsher limits on items in a list, characters in a text, and changed fields.
_CUTS = [(1_000, 2_000, None), (200, 500, None), (20, 200, None), (0, 0, None), (0, 0, 300)]
_SHORTEST_NAME = 200
_REPEATED_EDGES = 100


class Cause(msgspec.Struct, frozen=True, gc=False):
    event: Key
    producer: str | None
    is_indirect: bool = False  # the event does not name the entity, but took an edge from it


class RunResult(msgspec.Struct, frozen=True, gc=False):
    run_id: str
    state: RunState
    ended: int
    cause: Cause

    def as_json(self) -> Json:
        status = "Successful" if self.state == "COMPLETE" else "Failed"
        return {"timestamp": self.ended // 1_000, "executionStatus": status, "executionId": self.run_id}


class Rejection(NamedTuple):
    """An event that failed for good."""

    event: Key
    code: str
    reason: str
    origin: Json | None


class AssetDiff(msgspec.Struct, gc=False):
    """All that one fold did to one asset."""

    key: Key
    reference: Json  # id, type and fullyQualifiedName
    namespace: str
    name: str
    old: AssetSnapshot | None  # None at first sight
    new: AssetSnapshot
    cause: Cause
    edge_changes: Difference = msgspec.field(default_factory=Difference)
    results: list[RunResult] = []
    upstream: list[Json] = []
    downstream: list[Json] = []
    last_status: Json | None = None
    is_truncated: bool = False
    version: int = FIRST_VERSION


class Change(msgspec.Struct, gc=False):
    entity_key: Key  # the asset, or the failed event
    cause: Cause
    type: ChangeType
    entity_type: EntityType
    previous_version: int
    version: int
    entity: Json
    difference: Difference | None = None

    def render(self, change_id: str, timestamp_ms: int) -> bytes:
        body = self._render(change_id, timestamp_ms, self.entity, self.difference)
        for items, chars, fields in _CUTS:
            if len(body) < MAX_CHANGE_BYTES:
                break
            entity = _cut(self.entity, items, chars)
            entity["extension"] = entity.get("extension", {}) | {"truncated": True}
            difference = self.difference
            if difference is not None:
                lists = (difference.added, difference.updated, difference.deleted)
                added, updated, deleted = ([_cut(f, items, chars) for f in each[:fields]] for each in lists)
                difference = Difference(added, updated, deleted)
            body = self._render(change_id, timestamp_ms, entity, difference)
        return body

    def _render(
        self, change_id: str, timestamp_ms: int, entity: Json, difference: Difference | None
    ) -> bytes:
        user = (self.cause.producer or "unknown")[:1_000]
        if self.entity_type != "lineageEvent":
            entity = entity | {"version": self.version / 10, "updatedAt": timestamp_ms, "updatedBy": user}
        event = {
            "id": change_id,
            "eventType": self.type,
            "entityType": self.entity_type,
            "entityId": entity["id"],
            "entityFullyQualifiedName": entity["fullyQualifiedName"],
            "previousVersion": self.previous_version / 10,
            "currentVersion": self.version / 10,
            "userName": user,
            "timestamp": timestamp_ms,
            "entity": jsontext.dumps(entity).decode(),
        }
        if difference is not None:
            event["changeDescription"] = {
                "previousVersion": self.previous_version / 10,
                "fieldsAdded": [_with_lists_as_text(change) for change in difference.added],
                "fieldsUpdated": difference.updated,
                "fieldsDeleted": [_with_lists_as_text(change) for change in difference.deleted],
            }
        return jsontext.dumps(event)


def changes_of(diff: AssetDiff) -> Iterator[Change]:
    """Raises `diff.version` as it goes."""
    entity, results = _entity(diff), list(diff.results)

    def change(
        kind: ChangeType, step: int, fields: Json, difference: Difference | None, cause: Cause
    ) -> Change:
        diff.version += step
        entity_type = diff.reference["type"]
        return Change(
            diff.key, cause, kind, entity_type, diff.version - step, diff.version, fields, difference
        )

    difference = Difference()
    if diff.old is None:
        yield change("entityCreated", 0, entity | {"deleted": False}, None, diff.cause)
    else:
        difference = compare(diff.old, diff.new)
        difference.added += diff.edge_changes.added
        difference.deleted += diff.edge_changes.deleted
    was_deleted = diff.old is not None and diff.old.is_deleted
    step = 10 if difference.is_breaking else 1
    if diff.new.is_deleted and not was_deleted:
        yield change("entityDeleted", 1, entity, None, diff.cause)
    elif was_deleted and not diff.new.is_deleted:
        difference.updated.append({"name": "deleted", "oldValue": True, "newValue": False})
        yield change("entityRestored", step, entity, difference, diff.cause)
    elif difference and not results:
        yield change("entityUpdated", step, entity, difference, diff.cause)
    for result in results:  # the first also carries whatever else changed
        status, step = result.as_json(), step if difference else 0
        difference.updated.insert(0, {"name": "pipelineStatus", "newValue": status})
        yield change("entityUpdated", step, entity | {"pipelineStatus": status}, difference, result.cause)
        difference, entity = Difference(), _with_few_edges(entity)


def _with_few_edges(entity: Json) -> Json:
    """A job with thousands of mapped tasks has as many edges as results, and must not cost their product."""
    extension = entity["extension"]
    sides = [side for side in ("upstream", "downstream") if len(extension[side]) > _REPEATED_EDGES]
    cut = {side: extension[side][:_REPEATED_EDGES] for side in sides}
    return entity | {"extension": extension | cut | {"truncated": True}} if cut else entity


def change_of_rejection(rejection: Rejection) -> Change:
    name = event_id(rejection.event)
    qualified = f"rejected.{name}"
    entity = {"id": entity_id("lineageEvent", qualified), "name": name, "fullyQualifiedName": qualified}
    entity |= {"errorCode": rejection.code, "reason": rejection.reason[:500], **(rejection.origin or {})}
    cause = Cause(rejection.event, "wakeline")
    return Change(
        rejection.event, cause, "entityCreated", "lineageEvent", FIRST_VERSION, FIRST_VERSION, entity
    )


def _entity(diff: AssetDiff) -> Json:
    reference = diff.reference
    extension: Json = {
        "namespace": diff.namespace,
        "upstream": diff.upstream,
        "downstream": diff.downstream,
    }
    if diff.is_truncated:
        extension["truncated"] = True
    entity = {
        "id": reference["id"],
        "name": diff.name,
        "fullyQualifiedName": reference["fullyQualifiedName"],
    }
    entity |= diff.new.as_json(is_table=reference["type"] == "table")
    if diff.last_status:
        entity["pipelineStatus"] = diff.last_status
    return entity | {"extension": extension}


def _with_lists_as_text(change: Json) -> Json:
    return {
        key: jsontext.dumps(value).decode() if type(value) is list else value for key, value in change.items()
    }


def _cut(value: Any, items: int, chars: int, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _cut(item, items, chars, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, items, chars) for item in value[:items]]
    if isinstance(value, str):
        return value[
            : chars if key in ("description", "oldValue", "newValue") else max(chars, _SHORTEST_NAME)
        ]
    return value

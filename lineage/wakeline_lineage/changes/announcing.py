"""From what happened to an entity to its change events."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from wakeline_lineage.changes.snapshot import AssetSnapshot, Difference, Json, compare
from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import ENTITY_TYPES, ChangeType, EntityType, entity_id, qualified_name
from wakeline_schemas.ids import Key, event_id
from wakeline_schemas.kinds import AssetType, RunState

FIRST_VERSION = 1  # versions are counted in tenths
MAX_CHANGE_BYTES = 512 * 1024

# Ever harsher limits on items in a list, characters in a text, and changed fields.
_CUTS = [(1_000, 2_000, None), (200, 500, None), (20, 200, None), (0, 0, None), (0, 0, 300)]
_SHORTEST_NAME = 200
MOST_NEIGHBOURS = 100  # on each side, so that one more reader of a hub costs the same as the first
SIDES = ("upstream", "downstream")


class Cause(msgspec.Struct, frozen=True, array_like=True, gc=False):
    event: Key
    producer: str | None
    is_indirect: bool = False  # the event does not name the entity, but took an edge from it


class RunResult(msgspec.Struct, frozen=True, array_like=True, gc=False):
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


# An asset's type, namespace and name.
Name = tuple[AssetType, str, str]


class AssetDiff(msgspec.Struct, array_like=True, gc=False):
    """All that one fold did to one asset, apart from its runs' results."""

    key: Key
    name: Name
    old: AssetSnapshot | None  # None at first sight, and when it equals `new`
    new: AssetSnapshot
    is_new: bool = False
    # By "upstream" and "downstream".
    neighbours: dict[str, list[Name]] = {}
    gained: dict[str, list[Name]] = {}
    lost: dict[str, list[Name]] = {}
    last_result: RunResult | None = None
    is_truncated: bool = False

    @property
    def weight(self) -> int:
        """About the bytes that it takes."""
        names = (
            name
            for sides in (self.neighbours, self.gained, self.lost)
            for each in sides.values()
            for name in each
        )
        texts = sum(100 + len(namespace) + len(name) for _, namespace, name in (self.name, *names))
        return texts + self.new.weight + (self.old.weight if self.old else 0)


class Announcement(msgspec.Struct, array_like=True, gc=False):
    """One change event of an asset, as far as a fold has to decide it."""

    type: ChangeType
    cause: Cause
    previous_version: int
    version: int
    result: RunResult | None = None
    is_further_result: bool = False  # the first also carries whatever else changed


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


def announcements_of(
    diff: AssetDiff, cause: Cause, results: list[RunResult], version: int
) -> list[Announcement]:
    planned: list[Announcement] = []

    def add(kind: ChangeType, step: int, result: RunResult | None = None, is_further: bool = False) -> None:
        previous = planned[-1].version if planned else version
        planned.append(
            Announcement(
                kind, result.cause if result else cause, previous, previous + step, result, is_further
            )
        )

    difference = compare(diff.old, diff.new) if diff.old else Difference()
    step = 10 if difference.is_breaking else 1 if difference or diff.gained or diff.lost else 0
    was_deleted = not diff.is_new and (diff.old or diff.new).is_deleted
    if diff.is_new:
        add("entityCreated", 0)
    if diff.new.is_deleted and not was_deleted:
        add("entityDeleted", 1)
    elif was_deleted and not diff.new.is_deleted:
        add("entityRestored", step or 1)
    elif step and not results:
        add("entityUpdated", step)
    for number, result in enumerate(results):
        add("entityUpdated", 0 if number else step, result, number > 0)
    return planned


def changes_of(diff: AssetDiff, announcements: Iterable[Announcement]) -> Iterator[Change]:
    entity = _entity(diff)
    for each in announcements:
        fields, difference = entity, None
        if each.type == "entityCreated":
            fields = entity | {"deleted": False}
        elif each.is_further_result:
            fields, difference = _with_few_edges(entity), Difference()
        elif each.type != "entityDeleted":
            difference = _difference(diff)
        if difference is not None and each.type == "entityRestored":
            difference.updated.append({"name": "deleted", "oldValue": True, "newValue": False})
        if difference is not None and each.result:
            difference.updated.insert(0, {"name": "pipelineStatus", "newValue": each.result.as_json()})
            fields = fields | {"pipelineStatus": each.result.as_json()}
        versions = (each.previous_version, each.version)
        yield Change(
            diff.key, each.cause, each.type, ENTITY_TYPES[diff.name[0]], *versions, fields, difference
        )


def _difference(diff: AssetDiff) -> Difference:
    difference = compare(diff.old, diff.new) if diff.old else Difference()
    for side in SIDES:
        difference.of_items(
            side, _references(diff.gained.get(side, ())), _references(diff.lost.get(side, ()))
        )
    return difference


def _references(names: Iterable[Name]) -> list[Json]:
    return sorted(map(_reference, names), key=itemgetter("fullyQualifiedName"))


def _reference(name: Name) -> Json:
    entity_type, qualified = ENTITY_TYPES[name[0]], qualified_name(*name[1:])
    return {"id": entity_id(entity_type, qualified), "type": entity_type, "fullyQualifiedName": qualified}


def _with_few_edges(entity: Json) -> Json:
    """A job with thousands of mapped tasks has as many edges as results, and must not cost their product."""
    extension = entity["extension"]
    sides = [side for side in SIDES if len(extension[side]) > MOST_NEIGHBOURS]
    cut = {side: extension[side][:MOST_NEIGHBOURS] for side in sides}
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
    (asset_type, namespace, name), reference = diff.name, _reference(diff.name)
    extension: Json = {"namespace": namespace}
    extension |= {side: _references(diff.neighbours.get(side, ())) for side in SIDES}
    if diff.is_truncated:
        extension["truncated"] = True
    entity = {"id": reference["id"], "name": name, "fullyQualifiedName": reference["fullyQualifiedName"]}
    entity |= diff.new.as_json(is_table=asset_type == "dataset")
    if diff.last_result:
        entity["pipelineStatus"] = diff.last_result.as_json()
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

"""From a request and the stored subscription to its next version."""

import uuid
from typing import Any

from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import quote
from wakeline_schemas.limits import MIB
from wakeline_schemas.patches import patched
from wakeline_schemas.queries import ParameterError
from wakeline_schemas.subscriptions.describing import described_rules
from wakeline_schemas.subscriptions.masking import masked, unmasked
from wakeline_schemas.subscriptions.model import Json, revision_of
from wakeline_schemas.subscriptions.requests import CreateEventSubscription, SubscriptionDestination

_OF_THE_VERSION = {"version", "updatedAt", "updatedBy", "changeDescription"}
_SERVER_SET = _OF_THE_VERSION | {"id", "fullyQualifiedName", "href", "filteringRules"}
# A stored version also holds its old and new values, and has to fit into one MongoDB document.
_MAX_BYTES = 2 * MIB


def revised(request: CreateEventSubscription, stored: Json | None, author: str, now_ms: int) -> Json:
    """`stored` itself when the request changes nothing."""
    fields: Json = {"id": stored["id"] if stored else str(uuid.uuid4())} | request.as_json()
    fields["fullyQualifiedName"] = quote(request.name)
    fields["destinations"] = resolved(request.destinations, stored["destinations"] if stored else [])
    fields["filteringRules"] = {
        "resources": fields.pop("resources"),
        "rules": described_rules(fields["input"]["filters"]),
        "actions": described_rules(fields["input"]["actions"]),
    }
    if len(jsontext.dumps(fields)) > _MAX_BYTES:
        raise ParameterError("", f"would be larger than {_MAX_BYTES // MIB} MiB")
    stamp = {"updatedAt": now_ms, "updatedBy": author}
    if stored is None:
        return fields | {"version": 0.1} | stamp
    before = {name: value for name, value in stored.items() if name not in _OF_THE_VERSION}
    if fields == before:
        return stored
    revision = revision_of(stored)
    description = {"previousVersion": revision / 10} | _differences(before, fields)
    return fields | {"version": (revision + 1) / 10} | stamp | {"changeDescription": description}


def resolved(given: list[SubscriptionDestination], stored: list[Json]) -> list[Json]:
    """Each destination with its id, and with its secrets in clear."""
    by_id = {destination["id"]: destination for destination in stored}
    claimed = {destination.id for destination in given}
    destinations = []
    for index, destination in enumerate(given):
        key = destination.id
        if key is None and index < len(stored):
            in_place = stored[index]
            if in_place["type"] == destination.type and in_place["id"] not in claimed:
                key = in_place["id"]
        identified = {"id": key or str(uuid.uuid4())} | destination.as_json()
        destinations.append(unmasked(identified, by_id.get(key), f"destinations.{index}"))
    return destinations


def patched_request(shown: Json, patch: list[Json]) -> CreateEventSubscription:
    """`shown` is masked, so that no `copy` or `test` can get at a secret."""
    try:
        result = jsontext.loads(patched(jsontext.dumps(shown), jsontext.dumps(patch), "subscription"))
    except (RecursionError, jsontext.TooDeepError):
        raise ParameterError("", "is nested too deeply") from None
    if not isinstance(result, dict):
        raise ParameterError("", "must stay an object")
    for name in ("id", "name"):
        if result.get(name) != shown[name]:
            raise ParameterError(name, "cannot be changed")
    if result.get("resources") is not None:
        raise ParameterError("resources", "is patched at /filteringRules/resources")
    rules = result.get("filteringRules")
    fields = {name: value for name, value in result.items() if name not in _SERVER_SET}
    fields["resources"] = rules.get("resources") if isinstance(rules, dict) else None
    return CreateEventSubscription.model_validate(fields)


def _differences(before: Json, after: Json) -> Json:
    old, new = (
        {name: _field_value(value) for name, value in masked(side).items()} for side in (before, after)
    )
    return {
        "fieldsAdded": [{"name": name, "newValue": new[name]} for name in after if name not in before],
        "fieldsUpdated": [
            {"name": name, "oldValue": old[name], "newValue": new[name]}
            for name in after
            if name in before and before[name] != after[name]
        ],
        "fieldsDeleted": [{"name": name, "oldValue": old[name]} for name in before if name not in after],
    }


def _field_value(value: Any) -> Any:
    return jsontext.dumps(value).decode() if isinstance(value, dict | list) else value

"""JSON Patch (RFC 6902) on an event or a subscription. No message here quotes them or the patch."""

import re
from typing import Any

import jsonpatch
import jsonpointer

from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_EVENT_BYTES, MIB
from wakeline_schemas.queries import ParameterError

_MAX_OPERATIONS = 1_000
_POINTER = re.compile(r"(?:/(?:[^~/]|~[01])*+)*+")
_OPERAND_OF = {
    "add": "value",
    "replace": "value",
    "test": "value",
    "move": "from",
    "copy": "from",
    "remove": "path",
}


class PatchDoesNotApplyError(Exception):
    pass


def checked_patch(patch: Any) -> list[dict[str, Any]]:
    if not isinstance(patch, list):
        raise ValueError('must be a list of operations, such as [{"op": "remove", "path": "/inputs/0"}]')
    if len(patch) > _MAX_OPERATIONS:
        raise ValueError(f"must have at most {_MAX_OPERATIONS:,} operations")
    for index, operation in enumerate(patch):
        if not isinstance(operation, dict):
            raise ParameterError(str(index), "must be an object")
        name = operation.get("op")
        if not isinstance(name, str) or name not in _OPERAND_OF:
            raise ParameterError(f"{index}.op", f"must be one of {', '.join(_OPERAND_OF)}")
        for member in ("path", _OPERAND_OF[name]):
            if member not in operation:
                raise ParameterError(f"{index}.{member}", "is required")
            operand = operation[member]
            if member != "value" and not (isinstance(operand, str) and _POINTER.fullmatch(operand)):
                raise ParameterError(f"{index}.{member}", "must be a JSON Pointer, such as /job/namespace")
    return patch


def patched(raw: bytes, patch: bytes, noun: str = "event") -> bytes:
    """`raw` itself when the patch leaves its value as it is."""
    try:
        value = jsontext.loads(raw)
        before = jsontext.dumps(value)
        # Loaded anew for each event, since a later operation may change a value that an earlier one added.
        for number, operation in enumerate(jsontext.loads(patch), start=1):
            value = _applied(value, operation, f"Operation {number} ({operation['op']})", noun)
        after = jsontext.dumps(value)
    except (jsontext.NotJsonError, jsontext.TooDeepError, RecursionError):
        raise PatchDoesNotApplyError(
            "The message is not JSON, or is nested too deeply to patch. Replay it with a whole payload."
            if noun == "event"
            else f"The patch nests the {noun} too deeply."
        ) from None
    return raw if after == before else after


def _applied(value: Any, operation: dict[str, Any], label: str, noun: str) -> Any:
    try:
        value = jsonpatch.apply_patch(value, [operation], in_place=True)
    except jsonpatch.JsonPatchTestFailed:
        raise PatchDoesNotApplyError(f"{label} does not hold for this {noun}.") from None
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError, LookupError):
        raise PatchDoesNotApplyError(f"{label} names a place that this {noun} does not have.") from None
    # Each copy can double the event.
    if operation["op"] == "copy" and len(jsontext.dumps(value)) > MAX_EVENT_BYTES:
        raise PatchDoesNotApplyError(f"{label} makes the {noun} larger than {MAX_EVENT_BYTES // MIB} MiB.")
    return value

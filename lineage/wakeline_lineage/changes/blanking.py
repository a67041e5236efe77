"""Takes an erased event's text out of change events that are already logged."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from wakeline_lineage.structure import EventAsset, columns_in
from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import PROBLEM_FIELDS, quote
from wakeline_schemas.masking import mask_text

BLANK = "[erased]"

_OUR_OWN_KEYS = frozenset({"id", "entityId", "eventType", "entityType", "executionStatus", "errorCode"})
_LIST_FIELDS = frozenset({"columns", "owners", "tags", "upstream", "downstream"})
_FIELDS = _LIST_FIELDS | {"description", "deleted", "pipelineStatus", *PROBLEM_FIELDS}
# A long text may have been cut in the log, so its beginning stands for it.
_NEEDLE_CHARS = 200
_SHORTEST_NEEDLE = 4


def texts_of(event_assets: Iterable[EventAsset]) -> set[str]:
    """Whatever a change event can quote from these."""
    texts: set[str | None] = set()
    for event_asset in event_assets:
        texts |= {event_asset.namespace, event_asset.name, event_asset.description}
        values = event_asset.values
        labels = [*(event_asset.owners or ()), *(event_asset.tags or ()), *values.get("modelTags", ())]
        for name, key, value in values.get("columnTags", ()):
            texts |= {name, *name.split(".")}
            labels.append((key, value))
        for name, assertion, column, *_ in values.get("tests", ()):
            texts |= {name, assertion, column}
        for first, second in labels:
            texts |= {first, second, f"{first}.{second}"}
        for column in (*event_asset.columns(), *columns_in(values.get("readSchema"))):
            texts |= {column.name, *column.name.split("."), column.type, column.description}
    return {text for text in texts if text}


class Blanker:
    def __init__(self, gone: set[str], kept: set[str]) -> None:
        self._whole = gone - kept
        still_there = "\0".join([*kept, *map(quote, kept), "table", "pipeline"])
        forms = {form[:_NEEDLE_CHARS] for text in self._whole for form in (text, quote(text))}
        self._needles = [form for form in forms if len(form) >= _SHORTEST_NEEDLE and form not in still_there]
        self._holds_text = lru_cache(1_000)(self._holds_text_anywhere)  # most texts recur in every entry

    def __bool__(self) -> bool:
        return bool(self._whole)

    def blank(self, body: bytes, *, was_the_cause: bool) -> bytes:
        event = jsontext.loads(body)
        entity = jsontext.loads(event["entity"])
        if event["entityType"] == "lineageEvent":
            entity["reason"] = BLANK
        else:
            entity = self._walk(entity)
            event["entityFullyQualifiedName"] = entity["fullyQualifiedName"]
            if was_the_cause:
                event["userName"] = entity["updatedBy"] = BLANK
        event["entity"] = jsontext.dumps(entity).decode()
        for changes in event.get("changeDescription", {}).values():
            for change in changes if isinstance(changes, list) else ():
                self._blank_field(change)
        return jsontext.dumps(event)

    def _blank_field(self, change: dict[str, Any]) -> None:
        aspect = change["name"].rpartition(".")[2]  # of a column, its description or its tags
        for key in change.keys() - {"name"}:
            if aspect in _LIST_FIELDS:
                change[key] = jsontext.dumps(self._walk(jsontext.loads(change[key]))).decode()
            else:
                change[key] = self._walk(change[key])
        if change["name"] not in _FIELDS and self._holds_text(change["name"]):
            change["name"] = f"columns.{BLANK}.{aspect}"

    def _walk(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in _OUR_OWN_KEYS else self._walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        return BLANK if isinstance(value, str) and self._holds_text(value) else value

    def _holds_text_anywhere(self, text: str) -> bool:
        # An earlier release may have logged a credential that the erased texts now have masked.
        return any(map(self._quotes_text, {text, mask_text(text)}))

    def _quotes_text(self, text: str) -> bool:
        parts = (part.strip('"') for part in text.split("."))
        return (
            text in self._whole or not self._whole.isdisjoint(parts) or any(n in text for n in self._needles)
        )

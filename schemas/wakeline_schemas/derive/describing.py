"""Facets that describe one asset. Each reader says whether it found anything to use."""

from typing import Any

import msgspec

from wakeline_schemas import jsontext
from wakeline_schemas.derive.draft import Draft
from wakeline_schemas.derive.shape import Mention
from wakeline_schemas.limits import MAX_EVENT_BYTES, MAX_LABEL_CHARS, MAX_LABELS, MAX_NAME_CHARS
from wakeline_schemas.masking import may_hold_credentials
from wakeline_schemas.problems import LimitExceededError, Path


class _PlainField(msgspec.Struct):
    name: str
    type: str | None = None
    description: str | None = None
    fields: tuple[()] | None = None


def read_schema(draft: Draft, dataset: Mention, facet: dict[str, Any], path: Path) -> bool:
    rows: list[tuple[str, str | None, str | None, int]] = []
    flaws_before, name_chars = draft.flaws, 0

    def add_fields(holder: dict[str, Any], holder_path: Path, prefix: str, depth: int) -> None:
        nonlocal name_chars
        for field, field_path in draft.objects(holder, "fields", holder_path):
            name = draft.text(field, "name", field_path, required=True)
            if name is None:
                continue
            name = prefix + name
            # Each nested name repeats its parents, so a small event could otherwise fill the memory.
            name_chars += len(name)
            if name_chars > MAX_EVENT_BYTES:
                raise LimitExceededError(path, f"has over {MAX_EVENT_BYTES} characters of column names")
            column_type = draft.text(field, "type", field_path)
            rows.append((name, column_type, draft.text(field, "description", field_path), depth))
            if field.get("fields"):
                add_fields(field, field_path, f"{name}.", depth + 1)

    if (plain := _plain_schema_text(facet.get("fields"))) is not None:
        dataset.schema_text = plain
        return True
    add_fields(facet, path, "", 0)
    if not rows and draft.flaws > flaws_before:
        return False
    dataset.schema_text = jsontext.dumps(rows).decode()
    return True


def _plain_schema_text(fields: Any) -> str | None:
    """The usual schema, read in one step: flat, flawless, and with no URI to mask."""
    try:
        columns = msgspec.convert(fields, list[_PlainField])
    except (msgspec.ValidationError, UnicodeError):
        return None
    text = jsontext.dumps([(column.name, column.type, column.description, 0) for column in columns]).decode()
    return None if may_hold_credentials(text) else text


def read_ownership(draft: Draft, asset: Mention, facet: dict[str, Any], path: Path) -> bool:
    owners = _read_labels(draft, facet, path, "owners", "name", "type")
    if owners is not None:
        asset.owners = owners
    return owners is not None


def read_tags(draft: Draft, asset: Mention, facet: dict[str, Any], path: Path) -> bool:
    tags = _read_labels(draft, facet, path, "tags", "key", "value")
    if tags is not None:
        asset.tags = tags
    return tags is not None


def read_documentation(draft: Draft, asset: Mention, facet: dict[str, Any], path: Path) -> bool:
    flaws_before = draft.flaws
    description = draft.text(facet, "description", path)
    if draft.flaws > flaws_before:
        return False
    asset.description = description and description[:MAX_NAME_CHARS]
    return True


def read_job_type(draft: Draft, _job: Mention, facet: dict[str, Any], path: Path) -> bool:
    flaws_before = draft.flaws
    processing_type = draft.text(facet, "processingType", path)
    if draft.flaws > flaws_before:
        return False
    draft.is_streaming = (processing_type or "").upper() == "STREAMING"
    return True


def _read_labels(
    draft: Draft, facet: dict[str, Any], path: Path, list_key: str, name_key: str, detail_key: str
) -> list[tuple[str, str | None]] | None:
    flaws_before = draft.flaws
    labels = set()
    for item, item_path in draft.objects(facet, list_key, path):
        name = draft.text(item, name_key, item_path, required=True)
        if name is not None:
            detail = draft.text(item, detail_key, item_path)
            labels.add((name[:MAX_LABEL_CHARS], detail[:MAX_LABEL_CHARS] if detail else None))
    if not labels and draft.flaws > flaws_before:
        return None
    return sorted(labels, key=lambda label: (label[0], label[1] or ""))[:MAX_LABELS]

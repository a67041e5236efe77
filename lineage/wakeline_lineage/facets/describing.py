"""Facets that describe one asset. Each reader says whether it found anything to use."""

from collections.abc import Iterator
from typing import Any

import msgspec

from wakeline_lineage.facets.builder import Draft
from wakeline_lineage.structure import Mention
from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_EVENT_BYTES, MAX_LABEL_CHARS, MAX_LABELS, MAX_NAME_CHARS
from wakeline_schemas.masking import may_hold_credentials
from wakeline_schemas.problems import LimitExceededError, Path


class _PlainField(msgspec.Struct, gc=False):
    name: str
    type: str | None = None
    description: str | None = None
    fields: tuple[()] | None = None


class _PlainSchema(msgspec.Struct, gc=False):
    fields: list[_PlainField]


def read_schema(draft: Draft, dataset: Mention, facet: dict[str, Any], path: Path) -> bool:
    if (plain := _plain_schema_text(facet)) is not None:
        dataset.schema_text = plain
        return True
    flaws_before, rows, name_chars = draft.flaws, [], 0
    for row in _columns(draft, facet, path, "", 0):
        # Each nested name repeats its parents, so a small event could otherwise fill the memory.
        name_chars += len(row[0])
        if name_chars > MAX_EVENT_BYTES:
            raise LimitExceededError(path, f"has over {MAX_EVENT_BYTES} characters of column names")
        rows.append(row)
    if not rows and draft.flaws > flaws_before:
        return False
    dataset.schema_text = jsontext.dumps(rows).decode()
    return True


def _columns(
    draft: Draft, holder: dict[str, Any], path: Path, prefix: str, depth: int
) -> Iterator[tuple[str, str | None, str | None, int]]:
    for field, field_path in draft.objects(holder, "fields", path):
        if (name := draft.text(field, "name", field_path, required=True)) is not None:
            name, column_type = prefix + name, draft.text(field, "type", field_path)
            yield name, column_type, draft.text(field, "description", field_path), depth
            if field.get("fields"):
                yield from _columns(draft, field, field_path, f"{name}.", depth + 1)


def _plain_schema_text(facet: dict[str, Any]) -> str | None:
    """The usual schema, read in one step: flat, flawless, and with no URI to mask."""
    try:
        columns = msgspec.convert(facet, _PlainSchema).fields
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

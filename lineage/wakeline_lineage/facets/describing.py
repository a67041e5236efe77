"""Facets that describe one asset. Each reader says whether it found anything to use."""

from collections.abc import Iterator
from typing import Any

import msgspec

from wakeline_lineage.facets.builder import StructureBuilder
from wakeline_lineage.structure import EventAsset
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


def read_schema(builder: StructureBuilder, dataset: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    if (plain := _plain_schema_text(facet)) is not None:
        dataset.schema_text = plain
        return True
    flaws_before, rows, name_chars = builder.flaws, [], 0
    for row in _columns(builder, facet, path, "", 0):
        # Each nested name repeats its parents, so a small event could otherwise fill the memory.
        name_chars += len(row[0])
        if name_chars > MAX_EVENT_BYTES:
            raise LimitExceededError(path, f"has over {MAX_EVENT_BYTES} characters of column names")
        rows.append(row)
    if not rows and builder.flaws > flaws_before:
        return False
    dataset.schema_text = jsontext.dumps(rows).decode()
    return True


def _columns(
    builder: StructureBuilder, holder: dict[str, Any], path: Path, prefix: str, depth: int
) -> Iterator[tuple[str, str | None, str | None, int]]:
    for field, field_path in builder.objects(holder, "fields", path):
        if (name := builder.text(field, "name", field_path, required=True)) is not None:
            name, column_type = prefix + name, builder.text(field, "type", field_path)
            yield name, column_type, builder.text(field, "description", field_path), depth
            if field.get("fields"):
                yield from _columns(builder, field, field_path, f"{name}.", depth + 1)


def _plain_schema_text(facet: dict[str, Any]) -> str | None:
    """The usual schema, read in one step: flat, flawless, and with no URI to mask."""
    try:
        columns = msgspec.convert(facet, _PlainSchema).fields
    except (msgspec.ValidationError, UnicodeError):
        return None
    text = jsontext.dumps([(column.name, column.type, column.description, 0) for column in columns]).decode()
    return None if may_hold_credentials(text) else text


def read_ownership(builder: StructureBuilder, asset: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    owners = _read_labels(builder, facet, path, "owners", "name", "type")
    if owners is not None:
        asset.owners = owners
    return owners is not None


def read_tags(builder: StructureBuilder, asset: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    tags = _read_labels(builder, facet, path, "tags", "key", "value")
    if tags is not None:
        asset.tags = tags
    return tags is not None


def read_documentation(
    builder: StructureBuilder, asset: EventAsset, facet: dict[str, Any], path: Path
) -> bool:
    flaws_before = builder.flaws
    description = builder.text(facet, "description", path)
    if builder.flaws > flaws_before:
        return False
    asset.description = description and description[:MAX_NAME_CHARS]
    return True


def read_job_type(builder: StructureBuilder, _job: EventAsset, facet: dict[str, Any], path: Path) -> bool:
    flaws_before = builder.flaws
    processing_type = builder.text(facet, "processingType", path)
    if builder.flaws > flaws_before:
        return False
    builder.is_streaming = (processing_type or "").upper() == "STREAMING"
    return True


def _read_labels(
    builder: StructureBuilder,
    facet: dict[str, Any],
    path: Path,
    list_key: str,
    name_key: str,
    detail_key: str,
) -> list[tuple[str, str | None]] | None:
    flaws_before = builder.flaws
    labels = set()
    for item, item_path in builder.objects(facet, list_key, path):
        name = builder.text(item, name_key, item_path, required=True)
        if name is not None:
            detail = builder.text(item, detail_key, item_path)
            labels.add((name[:MAX_LABEL_CHARS], detail[:MAX_LABEL_CHARS] if detail else None))
    if not labels and builder.flaws > flaws_before:
        return None
    return sorted(labels, key=lambda label: (label[0], label[1] or ""))[:MAX_LABELS]

"""A dataset's columns."""

from collections.abc import Iterator

import msgspec

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.facet import DATASETS, Facet
from wakeline_lineage.building.reading import Json
from wakeline_lineage.structure import EventAsset
from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_EVENT_BYTES
from wakeline_schemas.masking import may_hold_credentials
from wakeline_schemas.problems import LimitExceededError, Path

_SIDES: dict[object, str] = {"outputs": "writes", "dataset": "declares"}


class _PlainField(msgspec.Struct, gc=False):
    name: str
    type: str | None = None
    description: str | None = None
    fields: tuple[()] | None = None


class _PlainSchema(msgspec.Struct, gc=False):
    fields: list[_PlainField]


def read_schema(builder: StructureBuilder, dataset: EventAsset, facet: Json, path: Path) -> bool:
    if (text := _plain_schema_text(facet) or _schema_text(builder, facet, path)) is None:
        return False
    if side := _SIDES.get(path[0]):
        # Inputs are read first. A job may give one table two schemas, as it reads it and as it writes it.
        if dataset.schema_text is not None and "schemaSide" not in dataset.values:
            dataset.values["readSchema"] = dataset.schema_text
        dataset.values["schemaSide"] = side
    dataset.schema_text = text
    return True


def _schema_text(builder: StructureBuilder, facet: Json, path: Path) -> str | None:
    flaws_before, rows, name_chars = builder.flaws, [], 0
    for row in _columns(builder, facet, path, "", 0):
        # Each nested name repeats its parents, so a small event could otherwise fill the memory.
        name_chars += len(row[0])
        if name_chars > MAX_EVENT_BYTES:
            raise LimitExceededError(path, f"has over {MAX_EVENT_BYTES} characters of column names")
        rows.append(row)
    if not rows and builder.flaws > flaws_before:
        return None
    return jsontext.dumps(rows).decode()


def _columns(
    builder: StructureBuilder, holder: Json, path: Path, prefix: str, depth: int
) -> Iterator[tuple[str, str | None, str | None, int]]:
    for field, field_path in builder.objects(holder, "fields", path):
        if (name := builder.text(field, "name", field_path, required=True)) is not None:
            name, column_type = prefix + name, builder.text(field, "type", field_path)
            yield name, column_type, builder.text(field, "description", field_path), depth
            if field.get("fields"):
                yield from _columns(builder, field, field_path, f"{name}.", depth + 1)


def _plain_schema_text(facet: Json) -> str | None:
    """The usual schema, read in one step: flat, flawless, and with nothing to mask."""
    try:
        columns = msgspec.convert(facet, _PlainSchema).fields
    except (msgspec.ValidationError, UnicodeError):
        return None
    text = jsontext.dumps([(column.name, column.type, column.description, 0) for column in columns]).decode()
    return None if may_hold_credentials(text) else text


FACETS = [Facet("schema", DATASETS, read_schema, "schema_text")]

"""What change events say of an asset, and how two such states differ."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import msgspec

from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import quote

Json = dict[str, Any]
Item = TypeVar("Item", bound=Hashable)


class AssetSnapshot(msgspec.Struct, array_like=True, gc=False):
    is_deleted: bool = False
    schema_text: str | None = None
    description: str | None = None
    owners: list[tuple[str, str | None]] = []
    tags: list[tuple[str, str | None]] = []
    column_tags: list[tuple[str, str, str | None]] = []  # the column, the key and the value

    @property
    def weight(self) -> int:
        labels = sum(30 + len(name) + len(detail or "") for name, detail in (*self.owners, *self.tags))
        labels += sum(30 + len(column + key + (value or "")) for column, key, value in self.column_tags)
        return 500 + len(self.schema_text or "") + len(self.description or "") + labels

    def tags_by_column(self) -> dict[str, list[str]]:
        tags: dict[str, list[tuple[str, str | None]]] = {}
        for column, key, value in self.column_tags:
            tags.setdefault(column, []).append((key, value))
        return {column: _tag_names(own) for column, own in tags.items()}

    def as_json(self, *, is_table: bool) -> Json:
        fields: Json = {"deleted": self.is_deleted}
        if self.description:
            fields["description"] = self.description
        fields["owners"] = [_owner(owner) for owner in self.owners]
        fields["tags"] = [_tag(name) for name in _tag_names(self.tags)]
        if is_table:
            fields["columns"] = _column_tree(self.schema_text, self.tags_by_column())
        return fields


class Difference(msgspec.Struct, gc=False):
    """Each entry is a FieldChange. A list value is written as JSON text only when the event is."""

    added: list[Json] = []
    updated: list[Json] = []
    deleted: list[Json] = []
    is_breaking: bool = False

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.deleted)

    def of_items(self, name: str, added: list[Json], deleted: list[Json]) -> None:
        if added:
            self.added.append({"name": name, "newValue": added})
        if deleted:
            self.deleted.append({"name": name, "oldValue": deleted})

    def of_sets(
        self, name: str, old: Iterable[Item], new: Iterable[Item], render: Callable[[Item], Json]
    ) -> None:
        before, after = dict.fromkeys(old), dict.fromkeys(new)
        self.of_items(
            name, [render(i) for i in after if i not in before], [render(i) for i in before if i not in after]
        )

    def of_text(self, name: str, old: str | None, new: str | None) -> None:
        if old and new and old != new:
            self.updated.append({"name": name, "oldValue": old, "newValue": new})
        elif new and not old:
            self.added.append({"name": name, "newValue": new})
        elif old and not new:
            self.deleted.append({"name": name, "oldValue": old})


def compare(old: AssetSnapshot, new: AssetSnapshot) -> Difference:
    difference = Difference()
    if old.schema_text != new.schema_text:
        before, after = ({(row[0], row[1]): row[2] for row in _rows(t.schema_text)} for t in (old, new))
        descriptions = before | after
        difference.of_sets("columns", before, after, lambda column: _column(*column, descriptions[column]))
        difference.is_breaking = bool(before.keys() - after.keys())
        for column in (column for column in after if column in before):
            difference.of_text(f"columns.{quote(column[0])}.description", before[column], after[column])
    was, now = old.tags_by_column(), new.tags_by_column()
    for name in sorted(was | now):
        difference.of_sets(f"columns.{quote(name)}.tags", was.get(name, ()), now.get(name, ()), _tag)
    difference.of_text("description", old.description, new.description)
    difference.of_sets("owners", old.owners, new.owners, _owner)
    difference.of_sets("tags", _tag_names(old.tags), _tag_names(new.tags), _tag)
    return difference


def _rows(schema_text: str | None) -> list[Any]:
    return list(jsontext.loads(schema_text)) if schema_text else []


def _column_tree(schema_text: str | None, tags: dict[str, list[str]]) -> list[Json]:
    columns: list[Json] = []
    parents: list[tuple[str, Json]] = []
    for name, column_type, description, depth in _rows(schema_text):
        if depth == 0:
            columns.append(column := _column(name, column_type, description))
        else:
            parent_name, parent = parents[depth - 1]
            column = _column(name[len(parent_name) + 1 :], column_type, description)
            parent.setdefault("children", []).append(column)
        if name in tags:
            column["tags"] = [_tag(each) for each in tags[name]]
        parents[depth:] = [(name, column)]
    return columns


def _column(name: str, column_type: str | None, description: str | None) -> Json:
    column = {"name": name}
    if column_type is not None:
        column["dataTypeDisplay"] = column_type
    if description:
        column["description"] = description
    return column


def _owner(owner: tuple[str, str | None]) -> Json:
    return {"name": owner[0]} if owner[1] is None else {"name": owner[0], "type": owner[1]}


def _tag_names(tags: list[tuple[str, str | None]]) -> list[str]:
    return sorted({f"{key}.{value}" if value else key for key, value in tags})


def _tag(name: str) -> Json:
    return {"tagFQN": name}

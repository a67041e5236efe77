"""The words in which the sample's tables and jobs are described."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Engine = Literal["airflow", "spark", "dbt", "flink"]
Json = dict[str, Any]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str = ""
    sources: tuple["Source", ...] = ()
    expression: str = ""
    aggregated: bool = False
    personal: bool = False
    fields: tuple["Column", ...] = ()
    added_on_day: int = 0


@dataclass(frozen=True)
class Table:
    namespace: str
    name: str
    owner: str
    description: str
    rows: int
    columns: tuple[Column, ...]
    layer: str
    # The columns of other tables that choose or match this one's rows.
    joined_on: tuple["Source", ...] = ()
    catalog_name: str = ""

    def __getitem__(self, path: str) -> "Source":
        columns = self.columns
        for name in path.split("."):
            column = {each.name: each for each in columns}[name]
            columns = column.fields
        return Source(self, path, column)

    def columns_on(self, day: int) -> list[Column]:
        return [column for column in self.columns if column.added_on_day <= day]

    @property
    def inputs(self) -> list["Table"]:
        sources = [*(source for column in self.columns for source in column.sources), *self.joined_on]
        return list({source.table.name: source.table for source in sources}.values())


@dataclass(frozen=True)
class Source:
    table: Table
    path: str
    column: Column


@dataclass(frozen=True)
class Job:
    engine: Engine
    name: str
    kind: str
    owner: str
    description: str
    outputs: tuple[Table, ...] = ()
    children: tuple["Job", ...] = ()
    sql: str = ""
    minutes: int = 3


def copied(table: Table, *paths: str) -> tuple[Column, ...]:
    """Columns taken over unchanged; all of them when no path is given."""
    return tuple(renamed(table[path], path) for path in paths or [each.name for each in table.columns])


def renamed(source: Source, name: str) -> Column:
    return replace(source.column, name=name, sources=(source,), expression="", aggregated=False)


def computed(name: str, column_type: str, expression: str, *sources: Source) -> Column:
    aggregated = any(call in expression for call in ("sum(", "count(", "min(", "max(", "avg("))
    return Column(name, column_type, sources=sources, expression=expression, aggregated=aggregated)

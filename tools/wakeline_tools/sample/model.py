"""The words in which the sample's tables and jobs are described."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Engine = Literal["airflow", "spark", "dbt", "flink"]
Json = dict[str, Any]

# Days are counted from today, so -1 is yesterday.
FIRST_DAY, LAST_DAY = -11, -1
USUAL_DAYS = range(-8, 0)
# A new job that fails last night leaves three writes, too few for its table to be late as well as failed.
DAYS_OF_A_NEW_JOB = range(-4, 0)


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
    added_on_day: int = FIRST_DAY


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
    days: range = USUAL_DAYS
    # Its SQL before the last night, if that was different.
    earlier_sql: str = ""
    # What its last runs took beyond `minutes`, oldest first.
    extra_minutes: tuple[int, ...] = ()

    def sql_on(self, day: int) -> str:
        return self.earlier_sql if self.earlier_sql and day < LAST_DAY else self.sql

    def minutes_on(self, day: int) -> int:
        return self.minutes + (self.extra_minutes[day] if -day <= len(self.extra_minutes) else 0)


def copied(table: Table, *paths: str) -> tuple[Column, ...]:
    """Columns taken over unchanged; all of them when no path is given."""
    return tuple(renamed(table[path], path) for path in paths or [each.name for each in table.columns])


def renamed(source: Source, name: str) -> Column:
    return replace(source.column, name=name, sources=(source,), expression="", aggregated=False)


def computed(name: str, column_type: str, expression: str, *sources: Source) -> Column:
    aggregated = any(call in expression for call in ("sum(", "count(", "min(", "max(", "avg("))
    return Column(name, column_type, sources=sources, expression=expression, aggregated=aggregated)

"""Which schemas are remembered, and how partial ones add to a full one.

A reporter is one job on one side of a dataset, reading or writing, or else the dataset's DatasetEvents.
"""

from collections.abc import Iterable, Mapping

import msgspec

from wakeline_lineage.structure import Column, EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder

MOST_REPORTED = 4  # of one reporter: so many changes in one fold are told apart
MOST_PARTIAL = 8


class SchemaSource(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """The latest event to give one schema."""

    order: EventOrder
    digest: Key  # of the schema; empty where the event deletes the facet
    structure: Key


def with_source(known: list[SchemaSource], new: SchemaSource, most: int) -> list[SchemaSource]:
    """The latest distinct schemas, oldest first, in whatever order they come."""
    latest = {each.digest: each for each in sorted([*known, new])}
    return sorted(latest.values())[-most:]


def columns_from(
    dataset: Key,
    full: SchemaSource | None,
    partial: Iterable[SchemaSource],
    structures: Mapping[Key, EventStructure],
) -> list[Column]:
    """A partial schema adds descriptions. It also adds names, unless a later full schema lacks them."""

    def read(source: SchemaSource | None) -> list[Column]:
        structure = structures.get(source.structure) if source and source.digest else None
        return structure.assets[dataset].columns() if structure else []

    columns, since = read(full), full.order if full else b""
    described = {at for at, column in enumerate(columns) if column.description}
    for source in partial:
        exact = {column.name: at for at, column in enumerate(columns)}
        loose = {loosely(name): at for name, at in exact.items()}
        for column in read(source):
            at = exact.get(column.name, loose.get(loosely(column.name)))
            if at is None:
                if source.order > since:
                    columns.append(column._replace(depth=0))
            elif column.description and (source.order > since or at not in described):
                columns[at] = columns[at]._replace(description=column.description)
    return columns


def loosely(column: str) -> str:
    """People document `email`, and a warehouse calls it `EMAIL`."""
    return column.strip('"`').casefold()

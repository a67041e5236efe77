"""Column lineage as a graph of single columns: the current one, or that behind a dataset's version."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.schemas import loosely
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.columns import ColumnNames
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, lineage_steps
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MAX_INVENTORY_COLUMNS
from wakeline_service.answers.inventory.reading import MOST_ROWS, Reading
from wakeline_service.answers.inventory.runs import with_datasets
from wakeline_service.answers.last_writers import reading_ends
from wakeline_service.queries.assets import column_records, column_structures
from wakeline_store.slicing import in_slices


class Link(NamedTuple):
    source: AssetState
    target: AssetState
    mapping: Mapping  # which has a target column


class Table(NamedTuple):
    dataset: Key
    writer: Key | None = None  # of the version, in a walk of versions


class TableColumn(NamedTuple):
    table: Table
    name: str


Steps = list[dict[str, Any]]
# For each table and each of its columns, the columns at the other end of its mappings.
_Neighbours = dict[Table, dict[str, list[tuple[TableColumn, Steps]]]]


@dataclass(slots=True)
class ColumnGraph:
    # Each column's sources. Datasets go by their primary names.
    sources: dict[TableColumn, dict[TableColumn, Steps]] = field(default_factory=dict)
    datasets: dict[Key, AssetState] = field(default_factory=dict)
    writers: dict[Table, Key | None] = field(default_factory=dict)
    types: dict[tuple[Key, str], str | None] = field(default_factory=dict)

    def type_of(self, column: TableColumn) -> str | None:
        key = column.table.dataset
        return self.types.get((key, column.name)) or self.types.get((key, loosely(column.name)))


async def links_at(reading: Reading, datasets: list[Key], *, upstream: bool) -> defaultdict[Key, list[Link]]:
    """The current mappings into these datasets, or out of them."""
    graph, retired = await reading.current_graph()
    around = await graph.around(datasets if upstream else [], [] if upstream else datasets, MOST_ROWS)
    reading.is_cut |= around.is_cut
    links, wanted = defaultdict[Key, list[Link]](list), set(datasets)
    async for followed in in_slices(around.lineages):
        for key in wanted & (followed.lineage.into if upstream else followed.lineage.out_of).keys():
            links[key] += (each for each in _links(followed, key, upstream) if each.source.key not in retired)
    return links


async def column_graph(
    reading: Reading,
    starts: list[Table],
    column: str | None,
    depth: int,
    *,
    downstream: bool,
    of_versions: bool,
) -> ColumnGraph:
    """Upstream of the tables' columns, or of just one. A walk of versions cannot go downstream."""
    await reading.learn_names(each.dataset for each in starts)
    starts = [each for each in starts if each.dataset in reading.names]
    asked = starts[0].dataset if len(starts) == 1 else None
    starts = [each._replace(dataset=reading.primary(each.dataset, asked).key) for each in starts]
    graph = ColumnGraph()
    for upstream in (True, False) if downstream else (True,):
        load = (
            partial(_of_versions, reading, asked)
            if of_versions
            else partial(_current, reading, asked, upstream)
        )
        reading.is_cut |= await _walk(graph, load, [(each, column) for each in starts], depth, upstream)
    tables = {each.table for each in graph.sources}
    await _add_datasets(reading, graph, {each.dataset for each in tables})
    current = {} if of_versions else await reading.current_writers(graph.datasets)
    graph.writers = {each: current.get(each.dataset, each.writer) for each in tables}
    return graph


async def _walk(
    graph: ColumnGraph,
    load: Callable[[set[Table]], Awaitable[_Neighbours]],
    level: list[tuple[Table, str | None]],
    depth: int,
    upstream: bool,
) -> bool:
    """True if there were too many columns."""
    neighbours: _Neighbours = {}
    names: dict[Table, ColumnNames] = {}
    seen = set(level)
    for distance in range(depth):
        if unknown := {table for table, _ in level} - names.keys():
            neighbours |= await load(unknown)
            names |= {table: ColumnNames(neighbours.get(table, ())) for table in unknown}
        visits, level = level, []
        async for table, column in in_slices(visits):
            for name in names[table].matching(column):
                # A column that was reached keeps the spelling by which it was, so that the path is whole.
                near = TableColumn(table, column if distance and column else name)
                for far, steps in neighbours[table][name]:
                    if len(graph.sources) + len({near, far} - graph.sources.keys()) > MAX_INVENTORY_COLUMNS:
                        return True
                    source, target = (far, near) if upstream else (near, far)
                    graph.sources.setdefault(source, {})
                    graph.sources.setdefault(target, {})[source] = steps
                    if far not in seen:
                        seen.add(far)
                        level.append(far)
    return False


async def _current(reading: Reading, asked: Key | None, upstream: bool, tables: set[Table]) -> _Neighbours:
    names = [name for table in tables for name in reading.names[table.dataset]]
    links = await links_at(reading, names, upstream=upstream)
    await reading.learn_names((e.source if upstream else e.target).key for own in links.values() for e in own)
    found: _Neighbours = {table: defaultdict(list) for table in tables}
    for table in tables:
        for source, target, mapping in (
            each for name in reading.names[table.dataset] for each in links[name]
        ):
            ends = (mapping.target or "", mapping.source)
            other, (near, far) = (source, ends) if upstream else (target, ends[::-1])
            if other.key in reading.names and not (primary := reading.primary(other.key, asked)).is_retired:
                found[table][near].append((TableColumn(Table(primary.key), far), mapping.transformations))
    return found


async def _of_versions(reading: Reading, asked: Key | None, tables: set[Table]) -> _Neighbours:
    stored = await reading.generation.runs.load(filter(None, (table.writer for table in tables)))
    runs = await with_datasets(reading, stored.values())
    followed = {key: FollowedLineage(RunLineage(run.structures), True) for key, run in runs.items()}
    ends = await reading_ends(reading.generation, stored.values())
    links = [
        (table, link, (link.source.key, ends[table.writer]))
        for table in tables
        if table.writer in followed
        for name in reading.names[table.dataset]
        for link in _links(followed[table.writer], name, True)
    ]
    writers = await reading.writers({read for _, _, read in links})
    found: _Neighbours = {table: defaultdict(list) for table in tables}
    for table, (source, _, mapping), read in links:
        if read in writers:
            far = TableColumn(Table(reading.primary(source.key, asked).key, writers[read]), mapping.source)
            found[table][mapping.target or ""].append((far, mapping.transformations))
    return found


def _links(followed: FollowedLineage, dataset: Key, upstream: bool) -> Iterable[Link]:
    structures = followed.lineage.structures.values()

    def named(key: Key) -> AssetState:
        return AssetState.named_by(next(each.assets[key] for each in structures if key in each.assets))

    for step in lineage_steps("columns", Node(dataset), followed, upstream):
        source, target = named(step.source), named(step.target)
        yield from (Link(source, target, each) for each in step.mappings or () if each.target is not None)


async def _add_datasets(reading: Reading, graph: ColumnGraph, datasets: Collection[Key]) -> None:
    states = await reading.generation.assets.load({name for key in datasets for name in reading.names[key]})
    structures = await reading.generation.structures.load(
        key for each in states.values() for key in column_structures(each)
    )
    for key in datasets:
        graph.datasets[key] = reading.names[key][key]
        for name in filter(states.__contains__, (*reading.names[key], key)):
            typed = [each for each in column_records(states[name], structures) if each["type"]]
            graph.types |= {(key, loosely(each["name"])): each["type"] for each in typed}
            graph.types |= {(key, each["name"]): each["type"] for each in typed}

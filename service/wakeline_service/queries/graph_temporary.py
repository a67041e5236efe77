"""Leaves temporary tables out of a graph, and joins the edges through them."""

from collections import defaultdict
from itertools import product

from wakeline_lineage.rules.run_lineage import merge_mappings
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.columns import matching
from wakeline_lineage.walk.walk import MAX_EDGES
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.kinds import RelationType
from wakeline_service.queries.graph_result import GraphEdge, GraphResult, without_parallels

# By the types of the edges into and out of the table.
_JOINED: dict[tuple[RelationType, RelationType], RelationType] = {
    ("feeds", "feeds"): "feeds",
    ("feeds", "reads"): "reads",
    ("writes", "feeds"): "writes",
    ("writes", "reads"): "precedes",
}


def leave_out_temporary(graph: GraphResult, start: Key, depth: int) -> None:
    """The start stays, as does one where the walk or a trace stops, or whose joining would make too much."""
    needed = {start, *(end for gap in graph.gaps for end in (gap.source, gap.target))}
    needed.update(dataset for dataset, _ in graph.readers)
    tables = {
        node.asset.key
        for node in graph.nodes
        if node.asset.is_temporary
        and node.depth < depth
        and needed.isdisjoint(name.key for name in node.names)
    }
    at: dict[Key, list[GraphEdge]] = defaultdict(list)
    for edge in graph.edges:
        for end in tables.intersection(_ends(edge)):
            at[end].append(edge)
    gone: set[Key] = set()
    allowance = MAX_EDGES
    for table in sorted(tables):
        edges = without_parallels(edge for edge in at[table] if gone.isdisjoint(_ends(edge)))
        entering = [edge for edge in edges if edge.relation.source != table]
        leaving = [edge for edge in edges if edge.relation.target != table]
        if len(entering) * len(leaving) > allowance:
            continue
        allowance -= len(entering) * len(leaving)
        gone.add(table)
        for first, second in product(entering, leaving):
            if joined := _joined(first, second):
                graph.edges.append(joined)
                for end in tables.intersection(_ends(joined)):
                    at[end].append(joined)
    graph.nodes = [node for node in graph.nodes if node.asset.key not in gone]
    graph.edges = without_parallels(edge for edge in graph.edges if gone.isdisjoint(_ends(edge)))


def _ends(edge: GraphEdge) -> tuple[Key, Key]:
    return edge.relation.source, edge.relation.target


def _joined(entering: GraphEdge, leaving: GraphEdge) -> GraphEdge | None:
    one, other = entering.relation, leaving.relation
    kind = _JOINED.get((one.type, other.type))
    if kind is None or (kind == "precedes" and one.source == other.target):
        return None
    first = max(one.first, other.first)
    key, last = relation_key(kind, one.source, other.target), max(first, min(one.last, other.last))
    return GraphEdge(
        RelationState(key, kind, one.source, other.target, first, last),
        entering.is_current and leaving.is_current,
        _joined_mappings(entering.mappings, leaving.mappings),
        is_inferred=True,
        writes=(*entering.writes, *leaving.writes) if kind in ("writes", "feeds") else (),
    )


def _joined_mappings(entering: list[Mapping], leaving: list[Mapping]) -> list[Mapping]:
    by_target = defaultdict(list)
    for mapping in entering:
        by_target[mapping.target].append(mapping)
    columns = set(by_target)
    matches = {source: matching(source, columns) for source in {mapping.source for mapping in leaving}}
    return merge_mappings(
        # What affects all of the temporary table affects all that is made from it.
        Mapping(first.source, None, first.transformations)
        if column is None
        else Mapping(first.source, second.target, [*first.transformations, *second.transformations])
        for second in leaving
        for column in matches[second.source]
        for first in by_target[column]
    )

"""One node for the same data."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from wakeline_lineage.names.spellings import is_path
from wakeline_lineage.walk.walk import is_session_local
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, time_of
from wakeline_service.queries import past
from wakeline_service.queries.graph_result import GraphEdge, GraphNode, GraphResult
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


async def merge_same_data(generation: Generation, graph: GraphResult, known: Window) -> None:
    nodes = {node.asset.key: node for node in graph.nodes}

    def joins(edge: GraphEdge) -> bool:
        ends = (edge.relation.source, edge.relation.target)
        return edge.relation.type == "alias" and not any(is_session_local(nodes[end].asset) for end in ends)

    aliases = [edge for edge in graph.edges if joins(edge)]
    groups = list(_connected(aliases))
    symlinks = [edge.relation for edge in aliases if not edge.is_inferred]
    given = {link.target for link in symlinks}
    # A `symlinks` facet leads from a path to its table, or from a table to its location.
    in_catalog = {
        end
        for link in symlinks
        for end in (link.source, link.target)
        if not is_path(nodes[end].asset.namespace)
    }
    written = await _last_written(generation, [key for group in groups for key in group], known)

    def rank(key: Key) -> tuple[object, ...]:
        return key in in_catalog, key in given, written.get(key, b""), nodes[key].asset.last, key

    stand_ins: dict[Key, Key] = {}
    for group in groups:
        ranked = sorted(group, key=rank, reverse=True)
        stand_ins |= dict.fromkeys(group, ranked[0])
        nodes[ranked[0]] = _merged([nodes[key] for key in ranked])
    graph.edges = [edge for edge in graph.edges if not joins(edge)]
    graph.nodes = [node for key, node in nodes.items() if stand_ins.get(key, key) == key]
    for node in graph.nodes:
        node.names = node.names or [node.asset]
    graph.redirect(stand_ins)


def _connected(aliases: list[GraphEdge]) -> Iterator[list[Key]]:
    neighbours = defaultdict(list)
    for edge in aliases:
        neighbours[edge.relation.source].append(edge.relation.target)
        neighbours[edge.relation.target].append(edge.relation.source)
    while neighbours:
        group, waiting = [], [next(iter(neighbours))]
        while waiting:
            if (key := waiting.pop()) in neighbours:
                group.append(key)
                waiting += neighbours.pop(key)
        yield group


async def _last_written(generation: Generation, datasets: list[Key], known: Window) -> dict[Key, EventOrder]:
    written = await generation.relations.last_written(datasets) if datasets else {}
    if later := {key for key, last in written.items() if not known.holds(time_of(last))}:
        written |= dict.fromkeys(later, b"")
        for relation in (await past.states_of(generation, later, known))[1].values():
            if relation.type == "writes":
                written[relation.target] = max(written[relation.target], relation.last)
    return written


def _merged(nodes: list[GraphNode]) -> GraphNode:
    """Under the name of the first."""
    assets = [node.asset for node in nodes]
    asset = structs.replace(
        assets[0],
        first=min(each.first for each in assets),
        last=max(each.last for each in assets),
        owners=list(dict.fromkeys(owner for each in assets for owner in each.owners)),
        is_temporary=all(each.is_temporary for each in assets),
    )
    columns = sorted({column for node in nodes for column in node.columns})
    return GraphNode(asset, min(node.half_steps for node in nodes), columns, assets)

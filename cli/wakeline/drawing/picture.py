"""What a drawing shows of a reply of `GET /graph`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from wakeline_schemas.records import AssetRecord, Gap, Graph, GraphNode, RelationRecord


@dataclass(frozen=True)
class Picture:
    start: AssetRecord
    nodes: dict[str, GraphNode]
    edges: list[RelationRecord]
    now: int  # ages count back from here, in microseconds
    gaps: list[Gap] = field(default_factory=list)
    beyond: Mapping[str, AssetRecord] = field(default_factory=dict)  # what gaps name outside the nodes
    with_columns: bool = False
    is_truncated: bool = False

    def asset(self, asset_id: str) -> AssetRecord | None:
        return self.nodes.get(asset_id) or self.beyond.get(asset_id)


def picture_of(
    graph: Graph, asked: AssetRecord, beyond: Mapping[str, AssetRecord], *, now: int, with_columns: bool
) -> Picture:
    start = _node_for(asked, graph["nodes"]) or asked
    edges = _without_parents(graph["edges"], start["id"])
    cut_off = _connected(graph["edges"], start["id"]) - _connected(edges, start["id"])
    return Picture(
        start,
        {node["id"]: node for node in graph["nodes"] if node["id"] not in cut_off},
        [edge for edge in edges if edge["from"] not in cut_off],
        now,
        graph.get("gaps", []),
        beyond,
        with_columns,
        graph["truncated"],
    )


def _node_for(asked: AssetRecord, nodes: list[GraphNode]) -> GraphNode | None:
    """Merged data has the id of only one of its names, and a grouped job has its root's."""
    for node in nodes:
        if asked["id"] in (node["id"], *(name["id"] for name in node.get("names", []))):
            return node
    return next((node for node in nodes if node["depth"] == 0 and node["type"] == asked["type"]), None)


def _without_parents(edges: list[RelationRecord], start_id: str) -> list[RelationRecord]:
    """A DAG would be repeated at each of its tasks. A parent stays where the data's way leads through it."""
    kept = reached(((edge["from"], edge["to"]) for edge in edges), start_id)
    kept.update(edge["to"] for edge in edges if edge["type"] == "reads")
    return [
        edge for edge in edges if edge["type"] != "parent" or edge["from"] in kept or edge["to"] == start_id
    ]


def _connected(edges: list[RelationRecord], start_id: str) -> set[str]:
    pairs = [(edge["from"], edge["to"]) for edge in edges]
    return reached([*pairs, *((far, near) for near, far in pairs)], start_id)


def reached(pairs: Iterable[tuple[str, str]], start_id: str) -> set[str]:
    onward = defaultdict(list)
    for near, far in pairs:
        onward[near].append(far)
    found, waiting = {start_id}, [start_id]
    while waiting:
        new = set(onward[waiting.pop()]) - found
        found |= new
        waiting += new
    return found

"""One direction of a graph as an indented tree."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from wakeline.drawing.labels import column_mappings, edge_marks, node_marks
from wakeline_schemas.records import AssetRecord, Graph, GraphNode, RelationRecord


class _Branch(NamedTuple):
    node: GraphNode
    edge: RelationRecord | None  # None under a job that the view leaves out


def heading(start: AssetRecord, graph: Graph, column: str | None) -> str:
    node = next((node for node in graph["nodes"] if node["id"] == start["id"]), None)
    marks: list[str] = node_marks(node) if node else [start["type"]]
    return _line(start, marks, [] if column is None else [f"column {column}"])


def tree_lines(start: AssetRecord, graph: Graph, *, upstream: bool, with_columns: bool) -> Iterator[str]:
    branches = _branches(start, graph, upstream)
    homes = _homes(start["id"], branches)
    path: list[str] = []
    shown = set()

    def below(asset_id: str, way_in: RelationRecord | None, indent: str) -> list[tuple[_Branch, str, bool]]:
        path.append(asset_id)
        shown.add(asset_id)
        # An alias leads both ways, and the way back is no cycle.
        onward = [branch for branch in branches[asset_id] if way_in is None or branch.edge is not way_in]
        return [(branch, indent, index == 0) for index, branch in enumerate(reversed(onward))]

    # A stack of our own, since a chain of aliases may be longer than Python's.
    levels = [below(start["id"], None, "")]
    while levels:
        if not levels[-1]:
            levels.pop()
            path.pop()
            continue
        branch, indent, is_last = levels[-1].pop()
        node, edge = branch
        marks = node_marks(node) + (edge_marks(edge) if edge else [])
        if homes.get(node["id"]) is branch:
            levels.append(below(node["id"], edge, indent + ("    " if is_last else "│   ")))
        elif node["id"] in path and not (edge and edge["type"] == "alias"):
            marks.append("cycle")
        else:
            marks.append("see above" if node["id"] in shown else "see below")
        columns = column_mappings(edge) if edge and with_columns else []
        yield indent + ("└── " if is_last else "├── ") + _line(node, marks, columns)


def _branches(start: AssetRecord, graph: Graph, upstream: bool) -> dict[str, list[_Branch]]:
    nodes = {node["id"]: node for node in graph["nodes"]}
    branches: dict[str, list[_Branch]] = defaultdict(list)
    for edge in graph["edges"]:
        near, far = (edge["to"], edge["from"]) if upstream else (edge["from"], edge["to"])
        branches[near].append(_Branch(nodes[far], edge))
        if edge["type"] == "alias":
            branches[far].append(_Branch(nodes[near], edge))
    if start["id"] not in nodes:
        branches[start["id"]] = [_Branch(node, None) for node in nodes.values() if node["depth"] == 1]
    for siblings in branches.values():
        siblings.sort(key=lambda branch: (branch.node["name"], branch.node["namespace"]))
    return branches


def _homes(start_id: str, branches: dict[str, list[_Branch]]) -> dict[str, _Branch | None]:
    """Each asset is unfolded once, where it is nearest to the start."""
    homes: dict[str, _Branch | None] = {start_id: None}
    queue = deque([start_id])
    while queue:
        for branch in branches[queue.popleft()]:
            if branch.node["id"] not in homes:
                homes[branch.node["id"]] = branch
                queue.append(branch.node["id"])
    return homes


def _line(asset: AssetRecord, marks: list[str], columns: list[str]) -> str:
    marked = f"[{', '.join(marks)}]" if marks else ""
    return "  ".join(filter(None, (asset["name"], f"({asset['namespace']})", marked, ", ".join(columns))))

"""One direction of a graph as an indented tree."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from wakeline.drawing.labels import column_mappings, edge_marks, gap_mark, node_marks, other_names, run_marks
from wakeline.drawing.picture import Picture, reached
from wakeline_schemas.records import AssetRecord, GraphNode, RelationRecord


class _Branch(NamedTuple):
    node: GraphNode
    edge: RelationRecord | None  # None under a job that the reply has no edge from


def heading(picture: Picture, column: str | None) -> str:
    node = picture.nodes.get(picture.start["id"])
    marks: list[str] = node_marks(node, picture.now) if node else [picture.start["type"]]
    traced = [] if column is None else [f"column {column}"]
    return _line(picture.start, marks, traced, other_names(node) if node else [])


def tree_lines(picture: Picture, *, upstream: bool) -> Iterator[str]:
    start_id = picture.start["id"]
    branches = _branches(picture, upstream)
    homes = _homes(start_id, branches)
    gaps = _gap_lines(picture, homes, upstream)
    path: list[str] = []
    shown = set()

    def below(
        asset_id: str, way_in: RelationRecord | None, indent: str
    ) -> list[tuple[_Branch | str, str, bool]]:
        path.append(asset_id)
        shown.add(asset_id)
        # An alias leads both ways, and the way back is no cycle.
        onward: list[_Branch | str] = [
            b for b in branches[asset_id] if way_in is None or b.edge is not way_in
        ]
        onward += gaps[asset_id]
        return [(branch, indent, index == 0) for index, branch in enumerate(reversed(onward))]

    # A stack of our own, since a chain of aliases may be longer than Python's.
    levels = [below(start_id, None, "")]
    while levels:
        if not levels[-1]:
            levels.pop()
            path.pop()
            continue
        branch, indent, is_last = levels[-1].pop()
        prefix = indent + ("└── " if is_last else "├── ")
        if isinstance(branch, str):
            yield prefix + branch
            continue
        node, edge = branch
        marks, names = _marks(branch, picture.now), []
        if homes.get(node["id"]) is branch:
            levels.append(below(node["id"], edge, indent + ("    " if is_last else "│   ")))
            names = other_names(node)
        elif node["id"] in path and not (edge and edge["type"] == "alias"):
            marks.append("cycle")
        else:
            marks.append("see above" if node["id"] in shown else "see below")
        columns = column_mappings(edge) if edge and picture.with_columns else []
        yield prefix + _line(node, marks, columns, names)


def _marks(branch: _Branch, now: int) -> list[str]:
    node, edge = branch
    if edge is None:
        return node_marks(node, now)
    if edge["type"] == "parent" and edge["to"] == node["id"]:
        return node_marks(node, now) + ["child" if mark == "parent" else mark for mark in edge_marks(edge)]
    if edge["type"] == "writes" and node["type"] == "job":
        return node_marks(node, now, edge) + edge_marks(edge)
    return run_marks(edge.get("lastRun"), now) + node_marks(node, now) + edge_marks(edge)


def _branches(picture: Picture, upstream: bool) -> dict[str, list[_Branch]]:
    nodes, start_id = picture.nodes, picture.start["id"]
    family = _family(picture)
    branches: dict[str, list[_Branch]] = defaultdict(list)
    for edge in picture.edges:
        # A pipeline reads what its steps read, so they are below it in both directions.
        is_step = edge["type"] == "parent" and edge["from"] in family
        near, far = (edge["to"], edge["from"]) if upstream and not is_step else (edge["from"], edge["to"])
        branches[near].append(_Branch(nodes[far], edge))
        if edge["type"] == "alias":
            branches[far].append(_Branch(nodes[near], edge))
    if start_id not in nodes:
        branches[start_id] = [_Branch(node, None) for node in nodes.values() if node["depth"] == 1]
    for siblings in branches.values():
        siblings.sort(key=lambda branch: (branch.node["name"], branch.node["namespace"]))
    return branches


def _family(picture: Picture) -> set[str]:
    pairs = ((edge["from"], edge["to"]) for edge in picture.edges if edge["type"] == "parent")
    return reached(pairs, picture.start["id"])


def _homes(start_id: str, branches: dict[str, list[_Branch]]) -> dict[str, _Branch | None]:
    """Each asset is unfolded once, where it is nearest to the start. Task order is the last choice."""
    homes: dict[str, _Branch | None] = {start_id: None}
    by_data: deque[_Branch] = deque()
    by_order: deque[_Branch] = deque()

    def offer(asset_id: str) -> None:
        for branch in branches[asset_id]:
            (by_order if branch.edge and branch.edge["type"] == "precedes" else by_data).append(branch)

    offer(start_id)
    while by_data or by_order:
        branch = (by_data or by_order).popleft()
        if branch.node["id"] not in homes:
            homes[branch.node["id"]] = branch
            offer(branch.node["id"])
    return homes


def _gap_lines(picture: Picture, homes: dict[str, _Branch | None], upstream: bool) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = defaultdict(list)
    for gap in picture.gaps:
        near, far = (gap["to"], gap["from"]) if upstream else (gap["from"], gap["to"])
        asset, mark = picture.asset(far), gap_mark(gap, picture)
        line = _line(asset, [mark]) if asset else f"{far}  [{mark}]"
        lines[near if near in homes else picture.start["id"]].append(line)
    for siblings in lines.values():
        siblings.sort()
    return lines


def _line(asset: AssetRecord, marks: list[str], *lists: list[str]) -> str:
    marked = f"[{', '.join(marks)}]" if marks else ""
    return "  ".join(filter(None, (asset["name"], f"({asset['namespace']})", marked, *map(", ".join, lists))))

"""A graph in DOT and in Mermaid. Users' text appears only in labels, escaped."""

import re
from collections.abc import Iterator

from wakeline.drawing.labels import column_mappings, edge_marks, node_marks
from wakeline_schemas.records import Graph, GraphNode, RelationRecord
from wakeline_tools.terminal import plain

_TRUNCATED = "Truncated: only the nearest nodes are shown."
# Graphviz reads character entities even in a plain label.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
# Mermaid reads HTML, Markdown, icons and formulas in a label, and `direction TB` anywhere on a line.
_MERMAID_SYNTAX = re.compile(r"[^\w ./,()→-]|(?<![^\W_])[_.-]|[_.-](?![^\W_])|(?<=\d)\)|(?<=direction) |^ ")


def dot_lines(graph: Graph, start_id: str, *, with_columns: bool) -> Iterator[str]:
    yield "digraph lineage {"
    yield "  rankdir=LR;"
    if graph["truncated"]:
        yield f"  label={_dot_label([_TRUNCATED])};"
    for node in graph["nodes"]:
        shape = "ellipse" if node["type"] == "job" else "box"
        weight = ", penwidth=2" if node["id"] == start_id else ""
        yield f'  "{node["id"]}" [label={_dot_label(_node_text(node))}, shape={shape}{weight}];'
    for edge in graph["edges"]:
        attributes = [f"label={_dot_label(text)}"] if (text := _edge_text(edge, with_columns)) else []
        if not edge["current"]:
            attributes.append("style=dashed")
        if edge["type"] == "alias":
            attributes.append("dir=both")
        listed = f" [{', '.join(attributes)}]" if attributes else ""
        yield f'  "{edge["from"]}" -> "{edge["to"]}"{listed};'
    yield "}"


def mermaid_lines(graph: Graph, start_id: str, *, with_columns: bool) -> Iterator[str]:
    names = {node["id"]: f"n{index}" for index, node in enumerate(graph["nodes"])}
    yield "flowchart LR"
    if graph["truncated"]:
        yield f"  truncated>{_mermaid_label([_TRUNCATED])}]"
    for node in graph["nodes"]:
        label = _mermaid_label(_node_text(node))
        yield f"  {names[node['id']]}" + (f"([{label}])" if node["type"] == "job" else f"[{label}]")
    for edge in graph["edges"]:
        arrow = ("<" if edge["type"] == "alias" else "") + ("-->" if edge["current"] else "-.->")
        label = f"|{_mermaid_label(text)}|" if (text := _edge_text(edge, with_columns)) else ""
        yield f"  {names[edge['from']]} {arrow}{label} {names[edge['to']]}"
    if start_id in names:
        yield f"  style {names[start_id]} stroke-width:3px"


def _node_text(node: GraphNode) -> list[str]:
    marks = node_marks(node)
    return [node["name"], node["namespace"], *([", ".join(marks)] if marks else [])]


def _edge_text(edge: RelationRecord, with_columns: bool) -> list[str]:
    return edge_marks(edge) + (column_mappings(edge) if with_columns else [])


def _dot_label(lines: list[str]) -> str:
    return '"' + "\\n".join(plain(line).translate(_DOT_ESCAPES) for line in lines) + '"'


def _mermaid_label(lines: list[str]) -> str:
    escaped = (_MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", plain(line)) for line in lines)
    return '"' + "<br/>".join(escaped) + '"'

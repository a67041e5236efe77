"""A graph in DOT and in Mermaid. Users' text appears only in labels, escaped."""

import re
from collections.abc import Iterator

from wakeline.drawing.labels import (
    column_mappings,
    edge_marks,
    gap_mark,
    has_failed,
    node_marks,
    other_names,
    run_marks,
)
from wakeline.drawing.picture import Picture
from wakeline_schemas.records import GraphNode, RelationRecord
from wakeline_tools.terminal import plain

_TRUNCATED = "Truncated: only the nearest nodes are shown."
# Graphviz reads character entities even in a plain label.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
# Mermaid reads HTML, Markdown, icons and formulas in a label, and `direction TB` anywhere on a line.
_MERMAID_SYNTAX = re.compile(r"[^\w ./,()→-]|(?<![^\W_])[_.-]|[_.-](?![^\W_])|(?<=\d)\)|(?<=direction) |^ ")


def dot_lines(picture: Picture) -> Iterator[str]:
    yield "digraph lineage {"
    yield "  rankdir=LR;"
    if picture.is_truncated:
        yield f"  label={_dot_label([_TRUNCATED])};"
    for node in picture.nodes.values():
        shape = "ellipse" if node["type"] == "job" else "box"
        weight = ", penwidth=2" if node["id"] == picture.start["id"] else ""
        colour = ", color=red" if has_failed(node.get("latestRun")) else ""
        label = _dot_label(_node_text(node, picture))
        yield f'  "{node["id"]}" [label={label}, shape={shape}{weight}{colour}];'
    for asset_id, text in _beyond_gaps(picture).items():
        yield f'  "{asset_id}" [label={_dot_label(text)}, shape=box, style=dotted];'
    for edge in picture.edges:
        attributes = [f"label={_dot_label(text)}"] if (text := _edge_text(edge, picture)) else []
        if not edge["current"]:
            attributes.append("style=dashed")
        if edge["type"] == "alias":
            attributes.append("dir=both")
        if has_failed(edge.get("lastRun")):
            attributes.append("color=red")
        listed = f" [{', '.join(attributes)}]" if attributes else ""
        yield f'  "{edge["from"]}" -> "{edge["to"]}"{listed};'
    for gap in picture.gaps:
        label = _dot_label([gap_mark(gap, picture)])
        yield f'  "{gap["from"]}" -> "{gap["to"]}" [label={label}, style=dotted];'
    yield "}"


def mermaid_lines(picture: Picture) -> Iterator[str]:
    beyond = _beyond_gaps(picture)
    names = {asset_id: f"n{index}" for index, asset_id in enumerate([*picture.nodes, *beyond])}
    yield "flowchart LR"
    if picture.is_truncated:
        yield f"  truncated>{_mermaid_label([_TRUNCATED])}]"
    for node in picture.nodes.values():
        label = _mermaid_label(_node_text(node, picture))
        yield f"  {names[node['id']]}" + (f"([{label}])" if node["type"] == "job" else f"[{label}]")
    for asset_id, text in beyond.items():
        yield f"  {names[asset_id]}[{_mermaid_label(text)}]"
    for edge in picture.edges:
        arrow = ("<" if edge["type"] == "alias" else "") + ("-->" if edge["current"] else "-.->")
        label = f"|{_mermaid_label(text)}|" if (text := _edge_text(edge, picture)) else ""
        yield f"  {names[edge['from']]} {arrow}{label} {names[edge['to']]}"
    for gap in picture.gaps:
        yield f"  {names[gap['from']]} -.->|{_mermaid_label([gap_mark(gap, picture)])}| {names[gap['to']]}"
    yield from _mermaid_styles(picture, names)


def _mermaid_styles(picture: Picture, names: dict[str, str]) -> Iterator[str]:
    for index, edge in enumerate(picture.edges):
        if has_failed(edge.get("lastRun")):
            yield f"  linkStyle {index} stroke:red"
    for asset_id, name in names.items():
        styles = ["stroke-width:3px"] if asset_id == picture.start["id"] else []
        if asset_id not in picture.nodes:
            styles.append("stroke-dasharray:3")
        elif has_failed(picture.nodes[asset_id].get("latestRun")):
            styles.append("stroke:red")
        if styles:
            yield f"  style {name} {','.join(styles)}"


def _node_text(node: GraphNode, picture: Picture) -> list[str]:
    marks = node_marks(node, picture.now)
    return [node["name"], node["namespace"], *other_names(node), *([", ".join(marks)] if marks else [])]


def _edge_text(edge: RelationRecord, picture: Picture) -> list[str]:
    columns = column_mappings(edge) if picture.with_columns else []
    return run_marks(edge.get("lastRun"), picture.now) + edge_marks(edge) + columns


def _beyond_gaps(picture: Picture) -> dict[str, list[str]]:
    """The text of each dataset that is not in the trace, but at the far end of a gap."""
    ends = (end for gap in picture.gaps for end in (gap["from"], gap["to"]) if end not in picture.nodes)
    return {end: [a["name"], a["namespace"]] if (a := picture.asset(end)) else [end] for end in ends}


def _dot_label(lines: list[str]) -> str:
    return '"' + "\\n".join(plain(line).translate(_DOT_ESCAPES) for line in lines) + '"'


def _mermaid_label(lines: list[str]) -> str:
    escaped = (_MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", plain(line)) for line in lines)
    return '"' + "<br/>".join(escaped) + '"'

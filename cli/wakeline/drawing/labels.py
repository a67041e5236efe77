"""What every drawing says about a node and an edge."""

from wakeline_schemas.records import GraphNode, RelationRecord

_LISTED_MAPPINGS = 10


def node_marks(node: GraphNode) -> list[str]:
    marks = []
    if node["type"] == "job":
        run = node.get("latestRun")
        marks += ["job", run["state"]] if run else ["job"]
    if node["deleted"]:
        marks.append("deleted")
    if node["retired"]:
        marks.append("retired")
    return marks


def edge_marks(edge: RelationRecord) -> list[str]:
    # An edge means that data moves, unless it says otherwise.
    marks: list[str] = [] if edge["type"] in ("reads", "writes", "feeds") else [edge["type"]]
    return marks if edge["current"] else [*marks, "not current"]


def column_mappings(edge: RelationRecord) -> list[str]:
    mappings = edge.get("columns", [])
    listed = [
        f"{mapping['from']} → {'(all rows)' if mapping['to'] is None else mapping['to']}"
        for mapping in mappings[:_LISTED_MAPPINGS]
    ]
    return [*listed, f"and {len(mappings) - len(listed):,} more"] if len(mappings) > len(listed) else listed

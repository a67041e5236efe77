"""What every drawing says about a node, an edge and a gap."""

from wakeline.drawing.picture import Picture
from wakeline.output import counted
from wakeline_schemas.records import INFERRED_SOURCE, Gap, GraphNode, LatestRun, RelationRecord
from wakeline_schemas.times import parse_bound

_LISTED_MAPPINGS = 10
_LISTED_NAMES = 3
_AGE_UNITS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60))


def node_marks(node: GraphNode, now: int, way_out: RelationRecord | None = None) -> list[str]:
    """A job that is shown for one `writes` edge, `way_out`, has that edge's run in place of its latest."""
    marks = []
    if node["type"] == "job":
        latest = node.get("latestRun")
        run = way_out.get("lastRun", latest) if way_out else latest
        marks += ["job", *run_marks(run, now)]
        # A run that fails early names no outputs, and so is no edge's run.
        if latest and has_failed(latest) and not has_failed(run):
            what = "failed" if latest["state"] == "FAIL" else "has failed child runs"
            marks.append(f"its latest run {what}")
        elif latest and latest["state"] == "ABORT" and not (run and run["state"] == "ABORT"):
            marks.append("its latest run was aborted")
    flags = {"temporary": node.get("temporary"), "deleted": node["deleted"], "retired": node["retired"]}
    return marks + [flag for flag, is_set in flags.items() if is_set]


def other_names(node: GraphNode) -> list[str]:
    others = [name for name in node.get("names", []) if name["id"] != node["id"]]
    return _first([f"also {name['name']} ({name['namespace']})" for name in others], _LISTED_NAMES)


def has_failed(run: LatestRun | None) -> bool:
    return run is not None and (run["state"] == "FAIL" or bool(run.get("failedChildren")))


def run_marks(run: LatestRun | None, now: int) -> list[str]:
    if run is None:
        return []
    words: list[str] = ["ABANDONED" if run.get("abandoned") else run["state"]]
    if failed := run.get("failedChildren"):
        words.append(f"with {counted(failed, 'failed child run')}")
    if time := run["endedAt"] or run["startedAt"]:
        words.append(_age(parse_bound(time), now))
    return [" ".join(words)]


def edge_marks(edge: RelationRecord) -> list[str]:
    # An edge means that data moves, unless it says otherwise.
    marks: list[str] = [] if edge["type"] in ("reads", "writes", "feeds") else [edge["type"]]
    return marks if edge["current"] else [*marks, "not current"]


def gap_mark(gap: Gap, picture: Picture) -> str:
    if gap["job"] is None:
        return "gap: no column lineage"
    job = picture.asset(gap["job"])
    return f"gap: no column lineage from {job['name'] if job else gap['job']}"


def column_mappings(edge: RelationRecord) -> list[str]:
    mappings = [
        f"{mapping['from']} → {'(all rows)' if mapping['to'] is None else mapping['to']}"
        + " (inferred)"
        * any(step.get("description", "").startswith(INFERRED_SOURCE) for step in mapping["transformations"])
        for mapping in edge.get("columns", [])
    ]
    return _first(mappings, _LISTED_MAPPINGS)


def _first(items: list[str], count: int) -> list[str]:
    return [*items[:count], f"and {len(items) - count:,} more"] if len(items) > count else items


def _age(time: int, now: int) -> str:
    seconds = abs(now - time) // 1_000_000
    for unit, length in _AGE_UNITS:
        if seconds >= length:
            return f"{seconds // length}{unit} {'ago' if time < now else 'in the future'}"
    return "just now"

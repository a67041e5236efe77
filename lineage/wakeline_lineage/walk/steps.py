"""What each view takes for one step from a node. Distances are in half steps: dataset to job is one."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import EventEdge, Mapping
from wakeline_lineage.walk.columns import matching
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RelationType


class Node(NamedTuple):
    key: Key
    column: str | None = None  # None: all of them
    # A job that was entered through a run that is no longer current is left through that run alone.
    followed: FollowedLineage | None = None
    # A job that was reached through its data shows what it writes now; any other, all that it last wrote.
    by_data: bool = False
    # What the walk of an impact follows from here: mappings, all data flow, a job's outputs, or nothing.
    follows: Literal["columns", "datasets", "outputs", "nothing"] = "columns"


class Step(NamedTuple):
    type: RelationType
    source: Key
    target: Key
    to: Node
    half_steps: int
    followed: FollowedLineage | None = None
    mappings: list[Mapping] | None = None  # None: all that the run lineage has


def link_steps(view: str, node: Node, link: RelationState, upstream: bool) -> Iterator[Step]:
    if link.type == "alias":
        other = link.target if link.source == node.key else link.source
        yield Step("alias", link.source, link.target, Node(other, node.column), 0)
    elif (link.target if upstream else link.source) == node.key and (view == "jobs" or link.type == "feeds"):
        # A rename keeps the columns.
        yield Step(
            link.type,
            link.source,
            link.target,
            Node(link.source if upstream else link.target, node.column),
            2,
        )


def lineage_steps(view: str, node: Node, followed: FollowedLineage, upstream: bool) -> Iterator[Step]:
    steps_of = {"jobs": _job_steps, "datasets": _dataset_steps, "columns": _column_steps}[view]
    steps = steps_of(node, followed, upstream)
    if followed.in_window is None:
        return steps
    seen = {
        (step.type, step.to) for earlier in followed.in_window for step in steps_of(node, earlier, upstream)
    }
    return (step for step in steps if (step.type, step.to) in seen)


def _job_steps(node: Node, followed: FollowedLineage, upstream: bool) -> Iterator[Step]:
    for edge in (followed.lineage.into if upstream else followed.lineage.out_of).get(node.key, ()):
        if edge.type == "feeds" and followed.lineage.passes_through_a_job(edge):
            continue
        if followed.orphan_outputs is not None and not _is_open(node, followed, edge, upstream):
            continue
        to = Node(edge.source if upstream else edge.target)
        if edge.type == ("writes" if upstream else "reads"):
            to = Node(to.key, followed=None if followed.orphan_outputs is None else followed, by_data=True)
        yield Step(
            edge.type,
            edge.source,
            edge.target,
            to,
            2 if edge.type == "feeds" else 1,
            followed,
        )


def _dataset_steps(node: Node, followed: FollowedLineage, upstream: bool) -> Iterator[Step]:
    for other in followed.lineage.sources_of(node.key) if upstream else followed.lineage.targets_of(node.key):
        source, target = (other, node.key) if upstream else (node.key, other)
        if _reaches(followed, target, upstream):
            yield Step("feeds", source, target, Node(other), 2, followed)


def _column_steps(node: Node, followed: FollowedLineage, upstream: bool) -> Iterator[Step]:
    lineage = followed.lineage
    edges = [
        edge
        for edge in (lineage.into if upstream else lineage.out_of).get(node.key, ())
        if edge.type == "feeds"
    ]
    names = {
        each.target if upstream else each.source for edge in edges for each in lineage.mappings_of(edge.key)
    }
    traced = matching(node.column, names, lambda: declared_columns(node.key, followed))
    for edge in edges:
        if not _reaches(followed, edge.target, upstream):
            continue
        other = edge.source if upstream else edge.target
        by_column: dict[str | None, list[Mapping]] = {}
        for mapping in lineage.mappings_of(edge.key):
            near, far = (mapping.target, mapping.source) if upstream else (mapping.source, mapping.target)
            if near in traced:
                by_column.setdefault(None if node.column is None else far, []).append(mapping)
        for column, mappings in by_column.items():
            yield Step("feeds", edge.source, edge.target, Node(other, column), 2, followed, mappings)


def declared_columns(dataset: Key, followed: FollowedLineage) -> set[str]:
    named = (each.assets[dataset] for each in followed.lineage.structures.values() if dataset in each.assets)
    return {column.name for asset in named for column in asset.columns()}


def _is_open(node: Node, followed: FollowedLineage, edge: EventEdge, upstream: bool) -> bool:
    """An attached run lineage is followed only on the way from or to the datasets that it keeps."""
    if edge.type == "reads":
        return node.followed is followed if upstream else not all((followed.orphan_outputs or {}).values())
    entered_elsewhere = (
        edge.type == "writes" and not upstream and node.by_data and node.followed is not followed
    )
    return not entered_elsewhere and _reaches(followed, edge.target, upstream)


def _reaches(followed: FollowedLineage, target: Key, upstream: bool) -> bool:
    return followed.orphan_outputs is None or (
        target in followed.orphan_outputs and (upstream or not followed.orphan_outputs[target])
    )

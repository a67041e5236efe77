"""What each view takes for one step from a node. Distances are in halves: dataset to job is one."""

from collections.abc import Iterator
from typing import NamedTuple

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import Assertion, Mapping
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RelationType
from wakeline_service.queries.historical_graph import Lane


class Node(NamedTuple):
    key: Key
    column: str | None = None  # None: all of them
    # A job that was entered through a run that is no longer current is left through that run alone.
    lane: Lane | None = None
    # A job that was reached through its data shows what it writes now; any other, all that it last wrote.
    by_data: bool = False


class Step(NamedTuple):
    type: RelationType
    source: Key
    target: Key
    to: Node
    halves: int
    lane: Lane | None = None
    mappings: list[Mapping] | None = None  # None: all that the lane has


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


def lane_steps(view: str, node: Node, lane: Lane, upstream: bool) -> Iterator[Step]:
    steps_of = {"jobs": _job_steps, "datasets": _dataset_steps, "columns": _column_steps}[view]
    steps = steps_of(node, lane, upstream)
    if lane.witnesses is None:
        return steps
    seen = {(step.type, step.to) for witness in lane.witnesses for step in steps_of(node, witness, upstream)}
    return (step for step in steps if (step.type, step.to) in seen)


def _job_steps(node: Node, lane: Lane, upstream: bool) -> Iterator[Step]:
    for assertion in (lane.flow.into if upstream else lane.flow.out_of).get(node.key, ()):
        if assertion.type == "feeds" and lane.flow.passes_through_a_job(assertion):
            continue
        if lane.keeps is not None and not _is_open(node, lane, assertion, upstream):
            continue
        to = Node(assertion.source if upstream else assertion.target)
        if assertion.type == ("writes" if upstream else "reads"):
            to = Node(to.key, lane=None if lane.keeps is None else lane, by_data=True)
        yield Step(
            assertion.type,
            assertion.source,
            assertion.target,
            to,
            2 if assertion.type == "feeds" else 1,
            lane,
        )


def _dataset_steps(node: Node, lane: Lane, upstream: bool) -> Iterator[Step]:
    for other in lane.flow.sources_of(node.key) if upstream else lane.flow.targets_of(node.key):
        source, target = (other, node.key) if upstream else (node.key, other)
        if _reaches(lane, target, upstream):
            yield Step("feeds", source, target, Node(other), 2, lane)


def _column_steps(node: Node, lane: Lane, upstream: bool) -> Iterator[Step]:
    for assertion in (lane.flow.into if upstream else lane.flow.out_of).get(node.key, ()):
        if assertion.type != "feeds" or not _reaches(lane, assertion.target, upstream):
            continue
        other = assertion.source if upstream else assertion.target
        by_column: dict[str | None, list[Mapping]] = {}
        for mapping in lane.flow.mappings_of(assertion.key):
            near, far = (mapping.target, mapping.source) if upstream else (mapping.source, mapping.target)
            if _overlap(node.column, near):
                by_column.setdefault(None if node.column is None else far, []).append(mapping)
        for column, mappings in by_column.items():
            yield Step("feeds", assertion.source, assertion.target, Node(other, column), 2, lane, mappings)


def _is_open(node: Node, lane: Lane, assertion: Assertion, upstream: bool) -> bool:
    """An attached flow is followed only on the way from or to the datasets that it keeps."""
    if assertion.type == "reads":
        return node.lane is lane if upstream else not all((lane.keeps or {}).values())
    entered_elsewhere = assertion.type == "writes" and not upstream and node.by_data and node.lane is not lane
    return not entered_elsewhere and _reaches(lane, assertion.target, upstream)


def _reaches(lane: Lane, target: Key, upstream: bool) -> bool:
    return lane.keeps is None or (target in lane.keeps and (upstream or not lane.keeps[target]))


def _overlap(one: str | None, other: str | None) -> bool:
    """A struct overlaps its fields, and the whole dataset overlaps every column."""
    if one is None or other is None:
        return True
    return one == other or one.startswith(f"{other}.") or other.startswith(f"{one}.")

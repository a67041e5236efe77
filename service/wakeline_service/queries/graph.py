"""From a graph query to its nodes and edges."""

import asyncio
from dataclasses import dataclass

from wakeline_lineage.rules.run import Unit
from wakeline_lineage.rules.run_lineage import Flow, flow_key, merge_mappings, merged_mappings
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.steps import Node, lane_steps
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.queries import GraphQuery
from wakeline_service.queries import current_graph, past
from wakeline_service.queries.current_graph import Present
from wakeline_service.queries.graph_cache import Recall
from wakeline_service.queries.historical_graph import Lane, Past
from wakeline_service.queries.relations import Edge, is_current_without
from wakeline_service.queries.walk import Trail, Walk
from wakeline_store.graph.generation import Generation


@dataclass(slots=True)
class GraphNode:
    asset: AssetState
    depth: int
    columns: list[str]


@dataclass(slots=True)
class GraphResult:
    nodes: list[GraphNode]
    edges: list[Edge]
    is_truncated: bool


async def walk_graph(
    generation: Generation, recall: Recall, query: GraphQuery, start: Key | Unit
) -> GraphResult | None:
    """None when no asset has the key `start`."""
    start_key = start.subject if isinstance(start, Unit) else start
    (found, _), retired = await asyncio.gather(
        current_graph.states_of(generation, recall, [start_key], ()),
        current_graph.retired_assets(generation, recall)
        if query.as_of is None
        else past.retired_assets(generation, past.known_by(query)),
    )
    if not found:
        return None
    is_present = query.wants_current and query.as_of is None and not query.has_window
    source = (
        Present(generation, retired, 4 * query.max_nodes + 10_000, recall)
        if is_present
        else Past(generation, retired, query)
    )
    walk = Walk(
        generation,
        recall,
        source,
        query.chosen_view,
        query.depth,
        query.max_nodes,
        retired if query.wants_current else set(),
    )
    directions = [
        upstream
        for upstream in (True, False)
        if query.direction != ("downstream" if upstream else "upstream")
    ]
    if isinstance(start, Unit):
        _start_from_lanes(
            walk, query, start_key, await _lanes_of_run(generation, query, start, retired), directions
        )
    elif found[start].type == "job" and query.chosen_view != "jobs":
        _start_from_lanes(walk, query, start, (await source.around([start], [start])).lanes, directions)
    else:
        for upstream in directions:
            walk.start_at(Node(start, query.column), upstream)
    await walk.run()
    return await _result(generation, recall, query, walk, retired)


async def _lanes_of_run(
    generation: Generation, query: GraphQuery, run: Unit, retired: set[Key]
) -> list[Lane]:
    known = past.known_by(query)
    current = await past.current_shapes(generation, {run.subject}, known, retired)
    units = await past.units_within(generation, {"_id": run.key}, known)
    flows = await generation.shapes.flows(unit.shapes for unit in units)
    return [Lane(flows[flow_key(unit.shapes)], unit.shapes <= current) for unit in units]


def _start_from_lanes(
    walk: Walk, query: GraphQuery, job: Key, lanes: list[Lane], directions: list[bool]
) -> None:
    """Begin with a job's inputs and outputs: those of one run, or in a view that hides the job."""
    view = query.chosen_view
    if view == "jobs":
        walk.halves[job] = 0
    for lane in lanes:
        for upstream in directions:
            for step in lane_steps("jobs", Node(job), lane, upstream):
                walk.start_at(Node(step.to.key, query.column), upstream, 1)
                if view == "jobs":
                    walk.record(step)
        if view != "jobs":
            for output in sorted(lane.flow.written):
                all(map(walk.record, lane_steps(view, Node(output, query.column), lane, True)))


async def _result(
    generation: Generation, recall: Recall, query: GraphQuery, walk: Walk, retired: set[Key]
) -> GraphResult:
    trails = {
        relation_key(*edge): (edge, trail)
        for edge, trail in walk.trails.items()
        if edge[1] in walk.halves and edge[2] in walk.halves
    }
    # An edge that only follows from a run's inputs and outputs has no stored relation; those date it.
    grounds = {
        key: _grounds(edge[1], edge[2], [lane.flow for lane in trail.lanes])
        for key, (edge, trail) in trails.items()
        if not trail.is_link and not any(key in lane.flow.assertions for lane in trail.lanes)
    }
    if query.as_of is None:
        needed = (trails.keys() - grounds.keys()).union(*grounds.values())
        states, stored = await current_graph.states_of(generation, recall, walk.halves, needed)
    else:
        states, stored = await past.states_of(generation, walk.halves, past.known_by(query))
        await past.add_latest_runs(generation, states, past.known_by(query))

    edges = []
    for key, ((relation_type, source, target), trail) in sorted(trails.items()):
        if key in grounds and (known := [stored[ground] for ground in grounds[key] if ground in stored]):
            first, last = max(r.first for r in known), min(r.last for r in known)
            relation = RelationState(key, relation_type, source, target, first, max(first, last))
            is_current = any(lane.is_current for lane in trail.lanes)
        elif key in stored:
            relation = stored[key]
            is_current = (
                relation.is_current
                or any(lane.is_current for lane in trail.lanes)  # no longer asserted, but still implied
                or (query.as_of is not None and walk.is_in_a_current_lane(relation))
            )
        else:
            continue
        if source in states and target in states:
            is_current = is_current_without(relation, is_current, retired)
            edges.append(
                Edge(
                    relation,
                    is_current,
                    _mappings(key, trail) if relation_type == "feeds" else [],
                    key in grounds,
                )
            )
    nodes = [
        GraphNode(a, (walk.halves[key] + 1) // 2, sorted(walk.columns.get(key, ())))
        for key, a in states.items()
    ]
    nodes.sort(
        key=lambda node: (walk.halves[node.asset.key], node.asset.namespace, node.asset.name, node.asset.type)
    )
    return GraphResult(nodes, edges, walk.is_truncated)


def _grounds(source: Key, target: Key, flows: list[Flow]) -> list[Key]:
    keys = []
    for flow in flows:
        for writes in flow.into[target]:
            if (
                writes.type == "writes"
                and (reads := relation_key("reads", source, writes.source)) in flow.assertions
            ):
                keys += [reads, writes.key]
    return keys


def _mappings(key: Key, trail: Trail) -> list[Mapping]:
    if trail.mappings is not None:
        return merge_mappings(trail.mappings)
    if len(trail.lanes) == 1:
        return trail.lanes[0].flow.mappings_of(key)
    return merged_mappings((shape for lane in trail.lanes for shape in lane.flow.shapes), key)

"""From a graph query to its nodes and edges."""

import asyncio
from dataclasses import dataclass
from functools import partial

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage, merge_mappings, merged_mappings
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.source import EdgeSource, FollowedLineage
from wakeline_lineage.walk.steps import Node, lineage_steps
from wakeline_lineage.walk.walk import EdgeOrigin, Walk
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.queries import GraphQuery
from wakeline_service.queries import current_graph, past, past_runs
from wakeline_service.queries.current_graph import CurrentGraph
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.historical_graph import HistoricalGraph
from wakeline_service.queries.relations import Edge, is_current_without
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
    generation: Generation, cache: CacheView, query: GraphQuery, start: Key | Run
) -> GraphResult | None:
    """None when no asset has the key `start`."""
    start_key = start.main_asset if isinstance(start, Run) else start
    (found, _), retired = await asyncio.gather(
        current_graph.states_of(generation, cache, [start_key], ()),
        current_graph.retired_assets(generation, cache)
        if query.as_of is None
        else past.retired_assets(generation, past.known_by(query)),
    )
    if not found:
        return None
    is_present = query.wants_current and query.as_of is None and not query.has_window
    shows_jobs = query.chosen_view == "jobs"
    source: EdgeSource = (
        CurrentGraph(generation, retired, 4 * query.max_nodes + 10_000, cache, shows_jobs=shows_jobs)
        if is_present
        else HistoricalGraph(generation, retired, query, shows_jobs=shows_jobs)
    )
    assets_of, avoid = (
        partial(current_graph.summaries_of, generation, cache),
        retired if query.wants_current else set(),
    )
    walk = Walk(source, assets_of, query.chosen_view, query.depth, query.max_nodes, avoid)
    directions = {"upstream": [True], "downstream": [False], "both": [True, False]}[query.direction]
    if isinstance(start, Run):
        _start_from_lineages(
            walk, query, start_key, await _lineages_of_run(generation, query, start, retired), directions
        )
    elif found[start].type == "job" and query.chosen_view != "jobs":
        around = await source.around([start], [start], source.highest_limit)
        _start_from_lineages(walk, query, start, around.lineages, directions)
    else:
        for upstream in directions:
            walk.start_at(Node(start, query.column), upstream)
    await walk.run()
    return await _result(generation, cache, query, walk, retired)


async def _lineages_of_run(
    generation: Generation, query: GraphQuery, run: Run, retired: set[Key]
) -> list[FollowedLineage]:
    known = past.known_by(query)
    current = await past_runs.current_structures(generation, {run.main_asset}, known, retired)
    runs = await past_runs.cut_to(generation, [run], known, whole=True)
    lineages = await past_runs.lineages_of(generation, runs)
    return [
        FollowedLineage(lineages[key], current.issuperset(each.data_flow))
        for each in runs
        if (key := each.lineage)
    ]


def _start_from_lineages(
    walk: Walk, query: GraphQuery, job: Key, lineages: list[FollowedLineage], directions: list[bool]
) -> None:
    """Begin with a job's inputs and outputs: those of one run, or in a view that hides the job."""
    view = query.chosen_view
    if view == "jobs":
        walk.half_steps[job] = 0
    for followed in lineages:
        for upstream in directions:
            for step in lineage_steps("jobs", Node(job), followed, upstream):
                walk.start_at(Node(step.to.key, query.column), upstream, 1)
                if view == "jobs":
                    walk.record(step)
        if view != "jobs":
            for output in sorted(followed.lineage.written):
                all(map(walk.record, lineage_steps(view, Node(output, query.column), followed, True)))


async def _result(
    generation: Generation, cache: CacheView, query: GraphQuery, walk: Walk, retired: set[Key]
) -> GraphResult:
    origins = {
        relation_key(*edge): (edge, origin)
        for edge, origin in walk.origins.items()
        if edge[1] in walk.half_steps and edge[2] in walk.half_steps
    }
    # An edge that only follows from a run's inputs and outputs has no stored relation; those date it.
    basis = {
        key: _basis(edge[1], edge[2], [followed.lineage for followed in origin.lineages])
        for key, (edge, origin) in origins.items()
        if not origin.is_link and not any(key in followed.lineage.edges for followed in origin.lineages)
    }
    needed = (origins.keys() - basis.keys()).union(*basis.values())
    if query.as_of is None:
        states, stored = await current_graph.states_of(generation, cache, walk.half_steps, needed)
    else:
        states, stored = await past.states_at(generation, walk.half_steps, needed, past.known_by(query))
        await past_runs.add_latest_runs(generation, states, past.known_by(query))

    edges = []
    for key, ((relation_type, source, target), origin) in sorted(origins.items()):
        if key in basis and (known := [stored[each] for each in basis[key] if each in stored]):
            first, last = max(r.first for r in known), min(r.last for r in known)
            relation = RelationState(key, relation_type, source, target, first, max(first, last))
            is_current = any(followed.is_current for followed in origin.lineages)
        elif key in stored:
            relation = stored[key]
            is_current = (
                relation.is_current
                or any(each.is_current for each in origin.lineages)  # no longer asserted, but still implied
                or (query.as_of is not None and walk.is_in_current_lineage(relation))
            )
        else:
            continue
        if source in states and target in states:
            is_current = is_current_without(relation, is_current, retired)
            mappings = _mappings(key, origin) if relation_type == "feeds" else []
            edges.append(Edge(relation, is_current, mappings, key in basis))
    nodes = [
        GraphNode(a, (walk.half_steps[key] + 1) // 2, sorted(walk.columns.get(key, ())))
        for key, a in states.items()
    ]
    nodes.sort(key=lambda n: (walk.half_steps[n.asset.key], n.asset.namespace, n.asset.name, n.asset.type))
    return GraphResult(nodes, edges, walk.is_truncated)


def _basis(source: Key, target: Key, lineages: list[RunLineage]) -> list[Key]:
    keys = []
    for lineage in lineages:
        for writes in lineage.into[target]:
            if (
                writes.type == "writes"
                and (reads := relation_key("reads", source, writes.source)) in lineage.edges
            ):
                keys += [reads, writes.key]
    return keys


def _mappings(key: Key, origin: EdgeOrigin) -> list[Mapping]:
    if origin.mappings is not None:
        return merge_mappings(origin.mappings)
    if len(origin.lineages) == 1:
        return origin.lineages[0].lineage.mappings_of(key)
    return merged_mappings(
        (structure for followed in origin.lineages for structure in followed.lineage.structures.values()), key
    )

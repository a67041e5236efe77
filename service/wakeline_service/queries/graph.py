"""From a graph query to its nodes and edges."""

import asyncio
from collections.abc import Iterable
from functools import partial
from itertools import product

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage, merge_mappings, merged_mappings
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.source import EdgeSource, FollowedLineage
from wakeline_lineage.walk.steps import Node, Step, lineage_steps
from wakeline_lineage.walk.walk import EdgeOrigin, Walk
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.queries import GraphQuery, Period
from wakeline_service.queries import current_graph, past, past_runs
from wakeline_service.queries.current_graph import CurrentGraph
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.graph_merging import merge_same_data
from wakeline_service.queries.graph_neighbours import sides_with_more
from wakeline_service.queries.graph_pipelines import (
    group_by_root,
    links_to_descendants,
    roots_of,
    with_descendants,
)
from wakeline_service.queries.graph_result import GraphEdge, GraphNode, GraphResult
from wakeline_service.queries.graph_runs import add_runs
from wakeline_service.queries.graph_temporary import leave_out_temporary
from wakeline_service.queries.historical_graph import HistoricalGraph
from wakeline_service.queries.relations import is_current_without
from wakeline_service.queries.spelled_graph import SpelledGraph
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

_RELATED_PER_NODE = 2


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
    source = edge_source(generation, cache, query, retired, query.max_nodes, query.chosen_view == "jobs")
    assets_of, avoid = (
        partial(current_graph.summaries_of, generation, cache),
        retired if query.wants_current else set(),
    )
    known = past.known_by(query)
    spelled = SpelledGraph(source, generation, cache, Window(end=past.asked_about(query).end), avoid)
    walk = Walk(spelled, assets_of, query.chosen_view, query.depth, query.max_nodes, avoid)
    directions = {"upstream": [True], "downstream": [False], "both": [True, False]}[query.direction]
    is_cut = False
    if isinstance(start, Run):
        is_cut = await _start_from_run(generation, walk, query, start, retired, directions)
    elif found[start].type == "job":
        is_cut = await _start_from_job(generation, source, walk, query, start, avoid, directions)
    else:
        for upstream in directions:
            walk.start_at(Node(start, query.column), upstream)
    await walk.run()
    graph = await _result(generation, cache, query, walk, retired, spelled.inferred)
    graph.is_truncated |= is_cut
    if query.details:
        graph.more = await sides_with_more(source, walk, query, avoid)
        graph.readers = set() if query.column is None else walk.readers_without_outputs()
    if query.merge:
        await merge_same_data(generation, graph, known)
        leave_out_temporary(graph, start_key, query.depth)
    if query.group:

        async def jobs_of(keys: set[Key]) -> dict[Key, AssetState]:
            return (await _states(generation, cache, query, keys, ()))[0]

        await group_by_root(generation, graph, past.asked_about(query).end, avoid, jobs_of)
    if query.details:
        await _add_related(generation, cache, query, graph, avoid)
    await add_runs(generation, cache, graph, known)
    graph.nodes.sort(key=lambda n: (n.half_steps, n.asset.namespace, n.asset.name, n.asset.type))
    graph.edges.sort(key=lambda edge: edge.relation.key)
    return graph


async def _add_related(
    generation: Generation, cache: CacheView, query: GraphQuery, graph: GraphResult, avoid: set[Key]
) -> None:
    jobs = {node.asset.key for node in graph.nodes if node.asset.type == "job"}
    roots = await roots_of(generation, jobs, past.asked_about(query).end, avoid)
    graph.roots = {job: root for job, root in roots.items() if job != root}
    named = dict.fromkeys(
        [
            *sorted(graph.roots.values()),
            *sorted(job for edge in graph.edges if edge.relation.type == "feeds" for job, _ in edge.writes),
            *sorted(job for _, job in graph.readers),
            *(key for gap in sorted(graph.gaps, key=lambda gap: gap[:2]) for key in gap if key),
        ]
    )
    nodes = {node.asset.key for node in graph.nodes}
    wanted = [key for key in named if key not in nodes][: _RELATED_PER_NODE * query.max_nodes]
    states, _ = await _states(generation, cache, query, wanted, ())
    graph.related = [states[key] for key in wanted if key in states]


def edge_source(
    generation: Generation,
    cache: CacheView,
    period: Period,
    retired: set[Key],
    max_nodes: int,
    shows_jobs: bool,
) -> EdgeSource:
    if period.wants_current and period.as_of is None and not period.has_window:
        return CurrentGraph(generation, retired, 4 * max_nodes + 10_000, cache, shows_jobs=shows_jobs)
    return HistoricalGraph(generation, retired, period, shows_jobs=shows_jobs)


async def _start_from_job(
    generation: Generation,
    source: EdgeSource,
    walk: Walk,
    query: GraphQuery,
    job: Key,
    avoid: set[Key],
    directions: list[bool],
) -> bool:
    """A job reads and writes what its descendants do. True if there were too many of them."""
    links, is_cut = (
        await links_to_descendants(generation, job, past.asked_about(query).end, avoid, query.max_nodes)
        if query.depth
        else ([], False)
    )
    jobs = {job, *(link.target for link in links)}
    if query.chosen_view != "jobs":
        around = await source.around(list(jobs), list(jobs), source.highest_limit)
        _start_from_lineages(walk, query, jobs, around.lineages, directions)
        return is_cut or around.is_cut
    for link in links:
        walk.record(Step("parent", link.source, link.target, Node(link.target), 1))
    for key in jobs:
        for upstream in directions:
            walk.start_at(Node(key), upstream, 0 if key == job else 1)
    return is_cut


async def _start_from_run(
    generation: Generation, walk: Walk, query: GraphQuery, run: Run, retired: set[Key], directions: list[bool]
) -> bool:
    """True if it has too many descendants."""
    known = past.known_by(query)
    runs, is_cut = await with_descendants(generation, run, known, query.max_nodes)
    jobs = {run.main_asset, *(each.main_asset for each in runs)}
    current = await past_runs.current_structures(generation, jobs, known, retired)
    lineages = await past_runs.lineages_of(generation, runs)
    followed = {
        key: FollowedLineage(lineages[key], current.issuperset(each.data_flow))
        for each in runs
        if (key := each.lineage)
    }
    if query.chosen_view == "jobs":
        walk.show(run.main_asset, 0)
        job_of = {each.run_id: each.main_asset for each in runs}
        for each in runs if query.depth else ():
            walk.show(each.main_asset, 1)
            if parent := job_of.get(each.parent_run_id):
                walk.record(Step("parent", parent, each.main_asset, Node(each.main_asset), 1))
    _start_from_lineages(walk, query, jobs, list(followed.values()), directions)
    return is_cut


def _start_from_lineages(
    walk: Walk, query: GraphQuery, jobs: set[Key], lineages: list[FollowedLineage], directions: list[bool]
) -> None:
    """Begin with a job's inputs and outputs: those of one run, or in a view that hides the job."""
    view = query.chosen_view
    for followed in lineages:
        own = jobs.intersection([*followed.lineage.into, *followed.lineage.out_of])
        for job, upstream in product(own, directions):
            for step in lineage_steps("jobs", Node(job), followed, upstream):
                walk.start_at(Node(step.to.key, query.column), upstream, 1)
                if view == "jobs":
                    walk.record(step)
        if view != "jobs":
            for output in sorted(followed.lineage.written):
                all(map(walk.record, lineage_steps(view, Node(output, query.column), followed, True)))


async def _states(
    generation: Generation,
    cache: CacheView,
    query: GraphQuery,
    assets: Iterable[Key],
    relations: Iterable[Key],
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    if query.as_of is None:
        return await current_graph.states_of(generation, cache, assets, relations)
    states, stored = await past.states_at(generation, assets, relations, past.known_by(query))
    await past_runs.add_latest_runs(generation, states, past.known_by(query))
    return states, stored


async def _result(
    generation: Generation,
    cache: CacheView,
    query: GraphQuery,
    walk: Walk,
    retired: set[Key],
    spelled: set[Key],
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
    needed = (origins.keys() - basis.keys() - spelled).union(*basis.values())
    states, stored = await _states(generation, cache, query, walk.half_steps, needed)

    edges = []
    for key, ((relation_type, source, target), origin) in sorted(origins.items()):
        if source not in states or target not in states:
            continue
        if key in spelled:
            first = max(states[source].first, states[target].first)
            last = max(first, min(states[source].last, states[target].last))
            relation, is_current = RelationState(key, relation_type, source, target, first, last), True
        elif key in basis and (known := [stored[each] for each in basis[key] if each in stored]):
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
        is_current = is_current_without(relation, is_current, retired)
        mappings = _mappings(key, origin) if relation_type == "feeds" else []
        writes: tuple[tuple[Key, Key], ...] = ((source, target),) if relation_type == "writes" else ()
        if relation_type == "feeds" and query.details and query.chosen_view != "jobs":
            writes = _writes_of(target, origin)
        edges.append(GraphEdge(relation, is_current, mappings, key in basis or key in spelled, writes=writes))
    nodes = [
        GraphNode(a, walk.half_steps[key], sorted(walk.columns.get(key, ()))) for key, a in states.items()
    ]
    gaps = set() if query.column is None else walk.gaps()
    return GraphResult(nodes, edges, walk.is_truncated, gaps)


def _writes_of(dataset: Key, origin: EdgeOrigin) -> tuple[tuple[Key, Key], ...]:
    edges = (edge for followed in origin.lineages for edge in followed.lineage.into.get(dataset, ()))
    return tuple({(edge.source, dataset) for edge in edges if edge.type == "writes"})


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

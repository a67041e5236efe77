"""Jobs with children: their descendants, and a graph with each root job in place of them."""

from collections.abc import Awaitable, Callable

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_service.queries.graph_result import GraphNode, GraphResult
from wakeline_service.queries.past_runs import cut_to
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


async def links_to_descendants(
    generation: Generation, job: Key, before: int | None, avoid: set[Key], limit: int
) -> tuple[list[RelationState], bool]:
    """The `parent` relations below a job, nearest first, and whether there are more than the limit."""
    links: list[RelationState] = []
    for level in (levels := Levels([job])):
        found = await generation.relations.children(list(level), before, limit + 1 - len(links))
        is_cut = len(links) + len(found) > limit
        links += [link for link in found if link.target not in avoid]
        if is_cut:
            return links, True
        levels.go_to({link.target for link in found} - avoid)
    return links, bool(levels.ahead)


async def with_descendants(
    generation: Generation, run: Run, known: Window, limit: int
) -> tuple[list[Run], bool]:
    """The run and those below it as they were known, and whether there are more than the limit."""
    runs = await cut_to(generation, [run], known, whole=True)
    for level in (levels := Levels([run.run_id or ""])):
        found = await generation.runs.children_of(level, limit + 1)
        limit -= len(found)
        begun = [each for each in found if known.holds(time_of(each.first))]
        children = [
            each for each in await cut_to(generation, begun, known, whole=True) if each.parent_run_id in level
        ]
        runs += children
        if limit < 0:
            return runs, True
        levels.go_to(each.run_id for each in children if each.run_id)
    return runs, bool(levels.ahead)


async def group_by_root(
    generation: Generation,
    graph: GraphResult,
    before: int | None,
    avoid: set[Key],
    assets_of: Callable[[set[Key]], Awaitable[dict[Key, AssetState]]],
) -> None:
    jobs = {node.asset.key for node in graph.nodes if node.asset.type == "job"}
    roots = await roots_of(generation, jobs | {gap.job for gap in graph.gaps if gap.job}, before, avoid)
    states = await assets_of({roots[job] for job in jobs})
    roots = {job: root for job, root in roots.items() if root in states or job not in jobs}
    nodes: dict[Key, GraphNode] = {}
    for node in sorted(graph.nodes, key=lambda node: node.half_steps):
        if root := roots.get(node.asset.key):
            names = [states[root]] if node.names else []
            nodes.setdefault(root, GraphNode(states[root], node.half_steps, [], names))
        else:
            nodes[node.asset.key] = node
    graph.nodes = list(nodes.values())
    graph.redirect(roots)
    for (job, upstream), has_more in list(graph.more.items()):
        side = (roots.get(job, job), upstream)
        graph.more[side] = graph.more.get(side) or has_more
    graph.edges = [
        edge
        for edge in graph.edges
        if edge.relation.type not in ("parent", "precedes") or edge.relation.source != edge.relation.target
    ]


async def roots_of(
    generation: Generation, jobs: set[Key], before: int | None, avoid: set[Key]
) -> dict[Key, Key]:
    parents: dict[Key, Key] = {}
    for level in (levels := Levels(jobs)):
        found = await generation.relations.newest_parents(list(level), before, avoid)
        parents |= found
        levels.go_to(found.values())
    return {job: _root(job, parents) for job in jobs}


def _root(job: Key, parents: dict[Key, Key]) -> Key:
    """Jobs that are each other's ancestors agree on one of them."""
    path: dict[Key, int] = {}
    while job in parents:
        if job in path:
            return min(list(path)[path[job] :])
        path[job] = len(path)
        job = parents[job]
    return job

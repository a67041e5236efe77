"""Which nodes of a graph have neighbours that it leaves out."""

from collections import defaultdict
from collections.abc import Iterator

from wakeline_lineage.walk.source import EdgeSource, Neighbours
from wakeline_lineage.walk.steps import Node, Step, lineage_steps, link_steps
from wakeline_lineage.walk.walk import Visit, Walk
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import GraphQuery

# A node's key, and whether the side is upstream.
Side = tuple[Key, bool]


async def sides_with_more(
    source: EdgeSource, walk: Walk, query: GraphQuery, avoid: set[Key]
) -> dict[Side, bool | None]:
    """True where a neighbour is left out, and None where too many were read to tell."""
    view = query.chosen_view
    visits: set[Visit] = (
        walk.visited
        if view == "columns"
        else {(Node(key), upstream) for key in walk.half_steps for upstream in (True, False)}
    )
    waiting: dict[Side, list[Node]] = defaultdict(list)
    for node, upstream in visits:
        waiting[node.key, upstream].append(node)
    more: dict[Side, bool | None] = {}
    limit = min(2 * query.max_nodes + 50, source.highest_limit)
    while waiting:
        into, out_of = ([key for key, upstream in waiting if upstream is side] for side in (True, False))
        found = await source.around(into, out_of, limit)
        for side, step in _steps(view, waiting, found):
            if step.to.key not in walk.half_steps and step.to.key not in avoid:
                more[side] = True
        # A hub that filled this reading is settled by it, which leaves the next one to the others.
        waiting = {side: nodes for side, nodes in waiting.items() if side not in more}
        if not found.is_cut:
            break
        if limit == source.highest_limit:
            return more | dict.fromkeys(waiting)
        limit = min(4 * limit, source.highest_limit)
    return more


def _steps(view: str, nodes: dict[Side, list[Node]], found: Neighbours) -> Iterator[tuple[Side, Step]]:
    for followed in found.lineages:
        for upstream, ends in ((True, followed.lineage.into), (False, followed.lineage.out_of)):
            for key in ends:
                for node in nodes.get((key, upstream), ()):
                    yield from (((key, upstream), s) for s in lineage_steps(view, node, followed, upstream))
    for link in found.links:
        if link.type in ("feeds", "precedes"):
            for side in ((link.target, True), (link.source, False)):
                for node in nodes.get(side, ()):
                    yield from ((side, step) for step in link_steps(view, node, link, side[1]))

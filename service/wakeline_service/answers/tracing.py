"""Walks downstream of some starts once, for impact, exposure and check."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from wakeline_lineage.answers.impact import Reach, reach_of
from wakeline_lineage.answers.messages import listed
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.walk.effect_walk import EffectWalk
from wakeline_lineage.walk.steps import Node
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_service.answers.caveats import of_the_graph
from wakeline_service.queries import current_graph, past
from wakeline_service.queries.graph import edge_source
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.graph_merging import merge_same_data
from wakeline_service.queries.graph_result import GraphEdge, GraphNode, GraphResult
from wakeline_service.queries.spelled_graph import SpelledGraph
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window


@dataclass(slots=True)
class Trace:
    walk: EffectWalk
    assets: dict[Key, AssetState]  # the same data once, under its best name
    stand_ins: dict[Key, Key]
    is_truncated: bool
    graph_caveats: list[Caveat]

    def reach(self, starts: Collection[Node], depth: int) -> Reach:
        return reach_of(starts, self.walk.effects, self.stand_ins, depth)

    def names_of(self, key: Key) -> list[Key]:
        return [name for name, shown in self.stand_ins.items() if shown == self.stand_ins.get(key)] or [key]

    def caveats(self, reach: Reach) -> list[Caveat]:
        ends = self._listed({gap.target for gap in reach.gaps})
        possible = [
            (
                "gap",
                reach.gaps,
                f"No column lineage leads into {ends}, so what lies beyond is only possible.",
            ),
            (
                "inferredSource",
                reach.inferred,
                f"The producer did not name the table behind some columns of {self._listed(reach.inferred)},"
                " so that step is a guess.",
            ),
            ("depth", reach.goes_deeper, "More is affected beyond the depth of this answer."),
            ("truncated", self.is_truncated, "The walk reached its limit, so more may be affected."),
        ]
        own = [Caveat(kind=kind, message=message) for kind, applies, message in possible if applies]
        return own + self.graph_caveats

    def _listed(self, keys: set[Key]) -> str:
        return listed([self.assets[key].name for key in keys])


def start_at(asset: AssetState, column: str | None = None) -> Node:
    if column is not None:
        return Node(asset.key, column)
    return Node(asset.key, follows="outputs" if asset.type == "job" else "datasets")


async def trace(
    generation: Generation,
    cache: CacheView,
    starts: Collection[Node],
    depth: int,
    max_nodes: int,
    as_of: int | None = None,
) -> Trace:
    period = Period().model_copy(update={"as_of": as_of})
    known = past.known_by(period)
    retired = await (
        current_graph.retired_assets(generation, cache)
        if as_of is None
        else past.retired_assets(generation, known)
    )
    source = edge_source(generation, cache, period, retired, max_nodes, shows_jobs=False)
    spelled = SpelledGraph(source, generation, cache, known, retired)
    walk = EffectWalk(
        spelled, partial(current_graph.summaries_of, generation, cache), depth, max_nodes, retired
    )
    for node in starts:
        walk.start_at(node, upstream=False)
    await walk.run()
    nodes = await _merged_nodes(generation, cache, walk, spelled.inferred, known)
    return Trace(
        walk,
        {node.asset.key: node.asset for node in nodes},
        {name.key: node.asset.key for node in nodes for name in node.names},
        walk.is_truncated,
        await of_the_graph(generation),
    )


async def _merged_nodes(
    generation: Generation, cache: CacheView, walk: EffectWalk, spelled: set[Key], known: Window
) -> list[GraphNode]:
    if known.end is None:
        states = await current_graph.summaries_of(generation, cache, list(walk.half_steps))
    else:
        states, _ = await past.states_at(generation, walk.half_steps, (), known)
    aliases = [
        GraphEdge(RelationState(key, "alias", source, target), True, [], key in spelled)
        for key, source, target in walk.aliases()
        if source in states and target in states
    ]
    graph = GraphResult([GraphNode(asset, 0, []) for asset in states.values()], aliases, False, set())
    await merge_same_data(generation, graph, known)
    return graph.nodes

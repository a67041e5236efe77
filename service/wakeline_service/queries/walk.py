"""The walk: breadth first, both directions in step, so that a cut leaves the nearest nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.steps import Node, Step, lane_steps, link_steps
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RelationType
from wakeline_service.queries.current_graph import Present, states_of
from wakeline_service.queries.graph_cache import Recall
from wakeline_service.queries.historical_graph import Lane, Past
from wakeline_store.graph.generation import Generation

MAX_EDGES = 100_000

_SESSION_LOCAL = "default_catalog.default_database."

# A node, and whether the walk is going upstream from it.
Visit = tuple[Node, bool]


@dataclass(slots=True)
class Trail:
    """How the walk came by one edge."""

    lanes: list[Lane] = field(default_factory=list)
    mappings: list[Mapping] | None = None
    is_link: bool = False


class Walk:
    def __init__(
        self,
        generation: Generation,
        recall: Recall,
        source: Present | Past,
        view: str,
        depth: int,
        max_nodes: int,
        avoid: set[Key],
    ) -> None:
        self.halves: dict[Key, int] = {}  # the nodes of the result, with their distance
        self.columns: dict[Key, set[str]] = defaultdict(set)
        self.trails: dict[tuple[RelationType, Key, Key], Trail] = {}
        self.is_truncated = False
        self._generation = generation
        self._recall = recall
        self._source = source
        self._view = view
        self._farthest = 2 * depth
        self._max_nodes = max_nodes
        self._avoid = avoid
        self._queue: dict[int, list[Visit]] = defaultdict(list)
        self._visited: set[Visit] = set()
        self._lanes: dict[tuple[Key, bool], list[Lane]] = {}
        self._links: dict[tuple[Key, bool], list[RelationState]] = {}
        self._session_local: dict[Key, bool] = {}

    def start_at(self, node: Node, upstream: bool, halves: int = 0) -> None:
        if halves <= self._farthest and (halves == 0 or node.key not in self._avoid):
            self._queue[halves].append((node, upstream))

    def record(self, step: Step) -> bool:
        edge = (step.type, step.source, step.target)
        trail = self.trails.get(edge)
        if trail is None:
            if len(self.trails) >= MAX_EDGES:
                self.is_truncated = True
                return False
            trail = self.trails[edge] = Trail()
        if step.lane is None:
            trail.is_link = True
        elif not trail.lanes or trail.lanes[-1] is not step.lane:
            trail.lanes.append(step.lane)
        if step.mappings is not None:
            trail.mappings = [*(trail.mappings or ()), *step.mappings]
        return True

    def is_in_a_current_lane(self, relation: RelationState) -> bool:
        lanes = [
            *self.trails[relation.type, relation.source, relation.target].lanes,
            *self._lanes.get((relation.target, True), ()),
            *self._lanes.get((relation.source, False), ()),
        ]
        return any(lane.is_current and relation.key in lane.flow.assertions for lane in lanes)

    async def run(self) -> None:
        for halves in range(self._farthest + 1):
            while visits := self._admit(self._queue.pop(halves, []), halves):  # aliases refill the level
                await self._load(visits, is_last=halves == self._farthest)
                for node, upstream in visits:
                    self._expand(node, upstream, halves)
            if self.is_truncated or not self._queue:
                break

    def _admit(self, visits: list[Visit], halves: int) -> list[Visit]:
        admitted = []
        for visit in sorted(visits, key=lambda visit: visit[0].key):
            node = visit[0]
            if visit in self._visited:
                continue
            if node.key not in self.halves and len(self.halves) >= self._max_nodes:
                self.is_truncated = True
                continue
            self._visited.add(visit)
            self.halves.setdefault(node.key, halves)
            if node.column is not None:
                self.columns[node.key].add(node.column)
            admitted.append(visit)
        return admitted

    def _expand(self, node: Node, upstream: bool, halves: int) -> None:
        for step in self._steps(node, upstream, is_last=halves == self._farthest):
            if halves + step.halves > self._farthest or step.to.key in self._avoid:
                continue
            if step.type == "alias" and (
                self._session_local[step.source] or self._session_local[step.target]
            ):
                self.record(step)  # shown if both ends are reached anyway
            elif self.record(step) and (step.to, upstream) not in self._visited:
                self._queue[halves + step.halves].append((step.to, upstream))

    def _steps(self, node: Node, upstream: bool, *, is_last: bool) -> Iterator[Step]:
        for link in self._links[node.key, upstream]:
            yield from link_steps(self._view, node, link, upstream)
        if not is_last:
            for lane in [node.lane] if node.lane else self._lanes[node.key, upstream]:
                yield from lane_steps(self._view, node, lane, upstream)

    async def _load(self, visits: list[Visit], *, is_last: bool) -> None:
        unseen = {(node.key, upstream) for node, upstream in visits} - self._lanes.keys()
        if not unseen:
            return
        into, out_of = ({key for key, upstream in unseen if upstream is side} for side in (True, False))
        if is_last and isinstance(self._source, Present):  # only aliases are crossed from here
            found = await self._source.links_around(list(into), list(out_of))
        else:
            found = await self._source.around(list(into), list(out_of))
        self.is_truncated |= found.is_cut
        for place in unseen:
            self._lanes[place], self._links[place] = [], []
        for lane in found.lanes:
            for key in lane.flow.into.keys() & into:
                self._lanes[key, True].append(lane)
            for key in lane.flow.out_of.keys() & out_of:
                self._lanes[key, False].append(lane)
        for link in found.links:
            for place in unseen & {
                (end, side) for end in (link.source, link.target) for side in (True, False)
            }:
                self._links[place].append(link)
        await self._find_session_local([link for link in found.links if link.type == "alias"])

    async def _find_session_local(self, aliases: list[RelationState]) -> None:
        """Every Flink job has its own `default_catalog`, so crossing such a name would join strangers."""
        unknown = list(
            {end for link in aliases for end in (link.source, link.target)} - self._session_local.keys()
        )
        if unknown:
            ends, _ = await states_of(self._generation, self._recall, unknown, ())
            self._session_local |= {
                key: key in ends and ends[key].name.startswith(_SESSION_LOCAL) for key in unknown
            }

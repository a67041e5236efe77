"""The walk: breadth first, both directions in step, so that a cut leaves the nearest nodes."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.gaps import Gap, gaps_at
from wakeline_lineage.walk.source import EdgeSource, FollowedLineage
from wakeline_lineage.walk.steps import Node, Step, lineage_steps, link_steps
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RelationType

MAX_EDGES = 100_000

_SPARE_ROWS = 50  # several lineages may lead to one node
_SESSION_LOCAL = "default_catalog.default_database."

# A node, and whether the walk is going upstream from it.
Visit = tuple[Node, bool]


def is_session_local(asset: AssetState) -> bool:
    """Every Flink job has its own `default_catalog`, so crossing such a name would join strangers."""
    return asset.name.startswith(_SESSION_LOCAL)


@dataclass(slots=True)
class EdgeOrigin:
    """How the walk came by one edge."""

    lineages: list[FollowedLineage] = field(default_factory=list)
    mappings: list[Mapping] | None = None
    is_link: bool = False


class Walk:
    def __init__(
        self,
        source: EdgeSource,
        assets_of: Callable[[list[Key]], Awaitable[dict[Key, AssetState]]],
        view: str,
        depth: int,
        max_nodes: int,
        avoid: set[Key],
    ) -> None:
        self.half_steps: dict[Key, int] = {}  # the nodes of the result, with their distance
        self.columns: dict[Key, set[str]] = defaultdict(set)
        self.origins: dict[tuple[RelationType, Key, Key], EdgeOrigin] = {}
        self.is_truncated = False
        self._assets_of = assets_of
        self._source = source
        self._view = view
        self._farthest = 2 * depth
        self._max_nodes = max_nodes
        self._avoid = avoid
        self._queue: dict[int, list[Visit]] = defaultdict(list)
        self.visited: set[Visit] = set()
        self._passed: set[tuple[Key, bool]] = set()  # those from which a whole step was within the depth
        self._followed: dict[tuple[Key, bool], list[FollowedLineage]] = {}
        self._links: dict[tuple[Key, bool], list[RelationState]] = {}
        self._session_local: dict[Key, bool] = {}

    def start_at(self, node: Node, upstream: bool, half_steps: int = 0) -> None:
        if half_steps <= self._farthest and (half_steps == 0 or node.key not in self._avoid):
            self._queue[half_steps].append((node, upstream))

    def show(self, key: Key, half_steps: int) -> None:
        """Add a node without going on from it."""
        if key in self.half_steps or len(self.half_steps) < self._max_nodes:
            self.half_steps.setdefault(key, half_steps)
        else:
            self.is_truncated = True

    def record(self, step: Step) -> bool:
        edge = (step.type, step.source, step.target)
        origin = self.origins.get(edge)
        if origin is None:
            if len(self.origins) >= MAX_EDGES:
                self.is_truncated = True
                return False
            origin = self.origins[edge] = EdgeOrigin()
        if step.followed is None:
            origin.is_link = True
        elif not origin.lineages or origin.lineages[-1] is not step.followed:
            origin.lineages.append(step.followed)
        if step.mappings is not None:
            origin.mappings = origin.mappings or []
            origin.mappings += step.mappings
        return True

    def is_in_current_lineage(self, relation: RelationState) -> bool:
        lineages = [
            *self.origins[relation.type, relation.source, relation.target].lineages,
            *self._followed.get((relation.target, True), ()),
            *self._followed.get((relation.source, False), ()),
        ]
        return any(followed.is_current and relation.key in followed.lineage.edges for followed in lineages)

    def gaps(self) -> set[Gap]:
        """Those that leave the nodes of a finished walk, short of its depth."""
        found: set[Gap] = set()
        for key, upstream in sorted(self._passed):
            for gap in gaps_at(key, self._followed[key, upstream], upstream):
                if len(found) >= MAX_EDGES:
                    self.is_truncated = True
                    return found
                if self._avoid.isdisjoint((gap.source, gap.target)):
                    found.add(gap)
        return found

    def readers_without_outputs(self) -> set[tuple[Key, Key]]:
        """Each dataset and job. A report or a test has no mapping to say which columns it uses."""
        return {
            (key, edge.target)
            for key, upstream in self._passed
            if not upstream
            for followed in self._followed[key, upstream]
            if followed.orphan_outputs is None and not followed.lineage.written
            for edge in followed.lineage.out_of[key]
            if edge.type == "reads" and edge.target not in self._avoid
        }

    async def run(self) -> None:
        is_cut = False
        for half_steps in range(self._farthest + 1):
            # Aliases refill the level.
            while visits := self._admit(self._queue.pop(half_steps, []), half_steps):
                is_cut |= await self._visit(visits, half_steps)
            if self.is_truncated or not self._queue:
                break
        self.is_truncated |= is_cut

    async def _visit(self, visits: list[Visit], half_steps: int) -> bool:
        """Reads more and more around them, until that is all or the reply is full. True if it is not all."""
        unseen = {(node.key, upstream) for node, upstream in visits} - self._followed.keys()
        limit = min(self._max_nodes + _SPARE_ROWS, self._source.highest_limit)
        while True:
            is_cut = bool(unseen) and await self._load(unseen, limit, is_last=half_steps == self._farthest)
            for node, upstream in visits:
                self._expand(node, upstream, half_steps)
            if not is_cut or limit == self._source.highest_limit or self._is_full():
                return is_cut
            limit = min(4 * limit, self._source.highest_limit)

    def _is_full(self) -> bool:
        queued = (node.key for visits in self._queue.values() for node, _ in visits)
        return self.is_truncated or len({*self.half_steps, *queued}) > self._max_nodes

    def _admit(self, visits: list[Visit], half_steps: int) -> list[Visit]:
        admitted = []
        for visit in sorted(visits, key=lambda visit: visit[0].key):
            node = visit[0]
            if visit in self.visited:
                continue
            if node.key not in self.half_steps and len(self.half_steps) >= self._max_nodes:
                self.is_truncated = True
                continue
            self.visited.add(visit)
            self.half_steps.setdefault(node.key, half_steps)
            if node.column is not None:
                self.columns[node.key].add(node.column)
            admitted.append(visit)
        return admitted

    def _expand(self, node: Node, upstream: bool, half_steps: int) -> None:
        if half_steps + 2 <= self._farthest:
            self._passed.add((node.key, upstream))
        for step in self._steps(node, upstream, is_last=half_steps == self._farthest):
            if half_steps + step.half_steps > self._farthest or step.to.key in self._avoid:
                continue
            if step.type == "alias" and (
                self._session_local[step.source] or self._session_local[step.target]
            ):
                self.record(step)  # shown if both ends are reached anyway
            elif self.record(step) and (step.to, upstream) not in self.visited:
                self._queue[half_steps + step.half_steps].append((step.to, upstream))

    def _steps(self, node: Node, upstream: bool, *, is_last: bool) -> Iterator[Step]:
        for link in self._links[node.key, upstream]:
            yield from link_steps(self._view, node, link, upstream)
        if not is_last:
            for followed in [node.followed] if node.followed else self._followed[node.key, upstream]:
                yield from lineage_steps(self._view, node, followed, upstream)

    async def _load(self, unseen: set[tuple[Key, bool]], limit: int, *, is_last: bool) -> bool:
        into, out_of = ({key for key, upstream in unseen if upstream is side} for side in (True, False))
        # From the last level, only aliases are crossed.
        found = await self._source.around(list(into), list(out_of), limit, links_only=is_last)
        for place in unseen:
            self._followed[place], self._links[place] = [], []
        for followed in found.lineages:
            for key in followed.lineage.into.keys() & into:
                self._followed[key, True].append(followed)
            for key in followed.lineage.out_of.keys() & out_of:
                self._followed[key, False].append(followed)
        for link in found.links:
            for place in unseen & {
                (end, side) for end in (link.source, link.target) for side in (True, False)
            }:
                self._links[place].append(link)
        await self._find_session_local([link for link in found.links if link.type == "alias"])
        return found.is_cut

    async def _find_session_local(self, aliases: list[RelationState]) -> None:
        unknown = list(
            {end for link in aliases for end in (link.source, link.target)} - self._session_local.keys()
        )
        if unknown:
            ends = await self._assets_of(unknown)
            self._session_local |= {key: key in ends and is_session_local(ends[key]) for key in unknown}

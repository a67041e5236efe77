"""The nodes and edges of a graph's reply, and how several of them become one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from wakeline_lineage.rules.run import RunSummary
from wakeline_lineage.rules.run_lineage import merge_mappings
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.gaps import Gap
from wakeline_schemas.ids import Key
from wakeline_service.queries.relations import Edge
from wakeline_service.queries.run_status import RunStatus


@dataclass(slots=True)
class GraphNode:
    asset: AssetState
    half_steps: int
    columns: list[str]
    names: list[AssetState] = field(default_factory=list)  # of a merged dataset

    @property
    def depth(self) -> int:
        return (self.half_steps + 1) // 2


@dataclass(slots=True)
class GraphEdge(Edge):
    writes: tuple[tuple[Key, Key], ...] = ()  # the job and dataset of each `writes` that it stands for
    last_run: RunSummary | None = None
    last_job: Key | None = None  # whose run that is


@dataclass(slots=True)
class GraphResult:
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    is_truncated: bool
    gaps: set[Gap]
    statuses: dict[Key, RunStatus] = field(default_factory=dict)  # of every run that it shows
    # The rest is filled for `details`.
    more: dict[tuple[Key, bool], bool | None] = field(default_factory=dict)  # by asset, and whether upstream
    roots: dict[Key, Key] = field(default_factory=dict)  # of the jobs that have a parent
    readers: set[tuple[Key, Key]] = field(default_factory=set)  # a traced dataset, and a job without outputs
    related: list[AssetState] = field(default_factory=list)  # named in the reply, but no nodes

    def redirect(self, stand_ins: Mapping[Key, Key]) -> None:
        """Move the ends of edges and gaps to the nodes that stand in for them."""

        def moved(key: Key) -> Key:
            return stand_ins.get(key, key)

        for edge in self.edges:
            old = edge.relation  # the cache may hold it
            edge.relation = structs.replace(old, source=moved(old.source), target=moved(old.target))
        self.edges = without_parallels(self.edges)
        self.gaps = {
            Gap(moved(source), moved(target), job and moved(job)) for source, target, job in self.gaps
        }
        self.readers = {(moved(dataset), moved(job)) for dataset, job in self.readers}


def without_parallels(edges: Iterable[GraphEdge]) -> list[GraphEdge]:
    """One edge of each type between two nodes. It keeps the id of a stored relation, if there is one."""
    parallel = defaultdict(list)
    for edge in edges:
        parallel[edge.relation.type, edge.relation.source, edge.relation.target].append(edge)
    return [each[0] if len(each) == 1 else _combined(each) for each in parallel.values()]


def _combined(edges: list[GraphEdge]) -> GraphEdge:
    kept = min(edges, key=lambda edge: (edge.is_inferred, edge.relation.key))
    first, last = min(edge.relation.first for edge in edges), max(edge.relation.last for edge in edges)
    return replace(
        kept,
        relation=structs.replace(kept.relation, first=first, last=last),
        is_current=any(edge.is_current for edge in edges),
        mappings=merge_mappings(mapping for edge in edges for mapping in edge.mappings),
        writes=tuple({pair for edge in edges for pair in edge.writes}),
    )

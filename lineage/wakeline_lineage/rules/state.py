"""What is known of an asset or a relation."""

from collections.abc import Iterable
from typing import Self

import msgspec

from wakeline_lineage.facets import FACETS
from wakeline_lineage.rules.current import Baseline
from wakeline_lineage.rules.occurrence import RunAction, SeenRange, latest_of_two_runs
from wakeline_lineage.rules.run import RunSummary
from wakeline_lineage.structure import DELETED_FACET, EventAsset, EventEdge, EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.limits import MAX_FACETS_PER_ASSET
from wakeline_schemas.times import EventOrder

_YIELDS = {facet.name: facet.yields for facet in FACETS if facet.yields}
_SEARCHABLE = ("owners", "tags")
_NEVER = b"\xff"


class FacetSource(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """Where the latest value of a facet lies."""

    order: EventOrder
    structure: Key
    position: int


class Writer(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    rank: bytes
    lineage: Key
    run: Key


class AssetState(msgspec.Struct, gc=False):
    key: Key
    type: AssetType
    namespace: str
    name: str
    first: EventOrder = _NEVER
    last: EventOrder = b""
    is_retired: bool = False
    facets: dict[str, FacetSource] = {}
    owners: list[tuple[str, str | None]] = []
    tags: list[tuple[str, str | None]] = []
    drop: RunAction | None = None
    writes: list[RunAction] = []

    # The rest depends on whole runs, and a late event can take it back.
    baseline: Baseline | None = None
    latest_run: RunSummary | None = None
    writer: Writer | None = None  # the last, apart from long runs, whose rank moves with every heartbeat
    has_long_writer: bool = False
    attached_lineage: Key | None = None  # the last writer's, while there is no current one
    # How many current `reads` and `writes` lead into it, and out of it.
    upstream: int = 0
    downstream: int = 0

    @classmethod
    def named_by(cls, event_asset: EventAsset) -> Self:
        return cls(event_asset.key, event_asset.type, event_asset.namespace, event_asset.name)

    @property
    def is_deleted(self) -> bool:
        drop = self.drop
        return drop is not None and not any(order > drop[0] and run != drop[1] for order, run in self.writes)

    def live_facets(self) -> dict[str, FacetSource]:
        return {name: source for name, source in self.facets.items() if source.position != DELETED_FACET}

    def absorb(self, event_asset: EventAsset, structure: Key, seen: SeenRange) -> None:
        last = seen.last
        if seen.first < self.first:
            self.first = seen.first
        if last >= self.last:
            self.last, self.is_retired = last, event_asset.is_retired
        for name, position in event_asset.facets.items():
            known = self.facets.get(name)
            if known is None or last > known.order:
                self.facets[name] = FacetSource(last, structure, position)
                if (field := _YIELDS.get(name, "")) in _SEARCHABLE:
                    setattr(self, field, getattr(event_asset, field) or [])
        if len(self.facets) > MAX_FACETS_PER_ASSET:
            self._forget_oldest_facets()
        if event_asset.is_dropped and (self.drop is None or last >= self.drop[0]):
            self.drop = (last, seen.last_run)
        if event_asset.is_output and seen.successes:
            self.writes = latest_of_two_runs(self.writes + seen.successes)

    def _forget_oldest_facets(self) -> None:
        """Some producers put a run id in a facet's name. One that describes the asset always stays."""
        newest = sorted(self.facets.items(), key=lambda item: (item[0] in _YIELDS, item[1].order, item[0]))
        self.facets = dict(newest[-MAX_FACETS_PER_ASSET:])


class RelationState(msgspec.Struct, gc=False):
    key: Key
    type: RelationType
    source: Key
    target: Key
    first: EventOrder = _NEVER
    last: EventOrder = b""
    last_permanent: EventOrder | None = None
    asserted_by: int = 0  # how many current lineages have it

    @classmethod
    def named_by(cls, edge: EventEdge) -> Self:
        return cls(edge.key, edge.type, edge.source, edge.target)

    @property
    def is_current(self) -> bool:
        return self.last_permanent is not None or self.asserted_by > 0

    def absorb(self, edge: EventEdge, seen: SeenRange) -> None:
        if seen.first < self.first:
            self.first = seen.first
        if seen.last > self.last:
            self.last = seen.last
        if edge.is_permanent:
            self.last_permanent = max(self.last_permanent or b"", seen.last)


def absorb_structure(
    assets: dict[Key, AssetState],
    relations: dict[Key, RelationState],
    structure: EventStructure,
    seen: SeenRange,
) -> None:
    absorb_assets(assets, structure.assets.values(), structure.key, seen)
    absorb_edges(relations, structure.edges.values(), seen)


def absorb_assets(
    assets: dict[Key, AssetState], named: Iterable[EventAsset], structure: Key, seen: SeenRange
) -> None:
    for each in named:
        if each.key not in assets:
            assets[each.key] = AssetState.named_by(each)
        assets[each.key].absorb(each, structure, seen)


def absorb_edges(relations: dict[Key, RelationState], edges: Iterable[EventEdge], seen: SeenRange) -> None:
    for edge in edges:
        if edge.key not in relations:
            relations[edge.key] = RelationState.named_by(edge)
        relations[edge.key].absorb(edge, seen)

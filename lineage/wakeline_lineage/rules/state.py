"""What is known of an asset or a relation."""

from typing import Self

import msgspec

from wakeline_lineage.rules.occurrence import Act, Span, latest_of_two_units
from wakeline_lineage.rules.run import Baseline, RunSummary
from wakeline_lineage.structure import DELETED_FACET, Assertion, Mention, Shape
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.limits import MAX_FACETS_PER_ASSET
from wakeline_schemas.times import Stamp

_NEVER = b"\xff"


class FacetSource(msgspec.Struct, frozen=True, order=True, gc=False):
    """Where the latest value of a facet lies."""

    stamp: Stamp
    shape: Key
    position: int


class Writer(msgspec.Struct, frozen=True, order=True, gc=False):
    rank: bytes
    unit: Key
    subject: Key
    shapes: list[Key]


class AssetState(msgspec.Struct, gc=False):
    key: Key
    type: AssetType
    namespace: str
    name: str
    first: Stamp = _NEVER
    last: Stamp = b""
    is_retired: bool = False
    facets: dict[str, FacetSource] = {}
    owners: list[tuple[str, str | None]] = []
    tags: list[tuple[str, str | None]] = []
    drop: Act | None = None
    writes: list[Act] = []

    # The rest depends on whole runs, and a late event can take it back.
    baseline: Baseline | None = None
    latest_run: RunSummary | None = None
    writer: Writer | None = None
    attached_flow: Key | None = None

    @classmethod
    def named_by(cls, mention: Mention) -> Self:
        return cls(mention.key, mention.type, mention.namespace, mention.name)

    @property
    def is_deleted(self) -> bool:
        drop = self.drop
        return drop is not None and not any(
            stamp > drop[0] and unit != drop[1] for stamp, unit in self.writes
        )

    def live_facets(self) -> dict[str, FacetSource]:
        return {name: source for name, source in self.facets.items() if source.position != DELETED_FACET}

    def absorb(self, mention: Mention, shape: Key, span: Span) -> None:
        last = span.last
        if span.first < self.first:
            self.first = span.first
        if last >= self.last:
            self.last, self.is_retired = last, mention.is_retired
        for name, position in mention.facets.items():
            known = self.facets.get(name)
            if known is None or last > known.stamp:
                self.facets[name] = FacetSource(last, shape, position)
                if name == "ownership":
                    self.owners = mention.owners or []
                elif name == "tags":
                    self.tags = mention.tags or []
        if len(self.facets) > MAX_FACETS_PER_ASSET:
            self._forget_oldest_facets()
        if mention.is_dropped and (self.drop is None or last >= self.drop[0]):
            self.drop = (last, span.last_unit)
        if mention.is_output and span.successes:
            self.writes = latest_of_two_units(self.writes + span.successes)

    def _forget_oldest_facets(self) -> None:
        """Some producers put a run id in a facet's name. The facets that we read are never forgotten."""
        read = ("schema", "ownership", "tags", "documentation")
        newest = sorted(self.facets.items(), key=lambda item: (item[0] in read, item[1].stamp, item[0]))
        self.facets = dict(newest[-MAX_FACETS_PER_ASSET:])


class RelationState(msgspec.Struct, gc=False):
    key: Key
    type: RelationType
    source: Key
    target: Key
    first: Stamp = _NEVER
    last: Stamp = b""
    last_permanent: Stamp | None = None
    # The jobs and datasets whose current lineage has it.
    holders: set[Key] = msgspec.field(default_factory=set)

    @classmethod
    def named_by(cls, assertion: Assertion) -> Self:
        return cls(assertion.key, assertion.type, assertion.source, assertion.target)

    @property
    def is_current(self) -> bool:
        return self.last_permanent is not None or bool(self.holders)

    def absorb(self, assertion: Assertion, span: Span) -> None:
        if span.first < self.first:
            self.first = span.first
        if span.last > self.last:
            self.last = span.last
        if assertion.is_permanent:
            self.last_permanent = max(self.last_permanent or b"", span.last)


def absorb_shape(
    assets: dict[Key, AssetState], relations: dict[Key, RelationState], shape: Shape, span: Span
) -> None:
    for key, mention in shape.mentions.items():
        if key not in assets:
            assets[key] = AssetState.named_by(mention)
        assets[key].absorb(mention, shape.key, span)
    for key, assertion in shape.assertions.items():
        if key not in relations:
            relations[key] = RelationState.named_by(assertion)
        relations[key].absorb(assertion, span)

"""What is known of an asset or a relation."""

from collections.abc import Iterable
from typing import Self

import msgspec
from msgspec.structs import replace

from wakeline_lineage.facets import FACETS
from wakeline_lineage.facets.data_tests import ASSERTIONS, identity_of
from wakeline_lineage.rules.current import Baseline
from wakeline_lineage.rules.occurrence import RunAction, SeenRange, latest_of_two_runs
from wakeline_lineage.rules.run import RunSummary
from wakeline_lineage.rules.schemas import MOST_PARTIAL, MOST_REPORTED, SchemaSource, with_source
from wakeline_lineage.structure import DELETED_FACET, EventAsset, EventEdge
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.limits import MAX_FACETS_PER_ASSET, MAX_LABELS
from wakeline_schemas.times import EventOrder

_YIELDS = {facet.name: facet.yields for facet in FACETS if facet.yields}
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


class DataTestResult(msgspec.Struct, frozen=True, array_like=True, gc=False):
    order: EventOrder
    name: str | None
    assertion: str | None
    column: str | None
    severity: str | None
    success: bool

    @property
    def identity(self) -> tuple[str, str, str]:
        return identity_of(self.name, self.assertion, self.column)


class AssetState(msgspec.Struct, gc=False):
    key: Key
    type: AssetType
    namespace: str
    name: str
    first: EventOrder = _NEVER
    last: EventOrder = b""
    is_retired: bool = False
    is_temporary: bool = False
    facets: dict[str, FacetSource] = {}
    owners: list[tuple[str, str | None]] = []
    tags: list[tuple[str, str | None]] = []
    column_tags: list[tuple[str, str | None]] = []  # of any of its columns, for the search
    # `tags` holds those of its facet and those of the model that builds it.
    facet_tags: list[tuple[str, str | None]] = []
    model_tags: list[tuple[str, str | None]] = []
    model_tagged: EventOrder = b""
    schema: SchemaSource | None = None  # the latest full one, whoever gave it
    partial_schemas: list[SchemaSource] = []
    declared_schemas: list[SchemaSource] = []  # by DatasetEvents; a job's are on its relation
    tests: list[DataTestResult] = []
    tests_cleared: EventOrder = b""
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

    def live_partials(self) -> list[SchemaSource]:
        deleted = self.schema.order if self.schema and not self.schema.digest else b""
        return [each for each in self.partial_schemas if each.order > deleted]

    def schema_sources(self) -> list[SchemaSource]:
        """What its columns rest on."""
        return [*([self.schema] if self.schema else []), *self.live_partials()]

    def absorb(self, event_asset: EventAsset, structure: Key, seen: SeenRange) -> None:
        last = seen.last
        if seen.first < self.first:
            self.first = seen.first
        if last >= self.last:
            self.last, self.is_retired = last, event_asset.is_retired
            self.is_temporary = "temporary" in event_asset.values
        for name, position in event_asset.facets.items():
            known = self.facets.get(name)
            if known is None or last > known.order:
                self.facets[name] = FacetSource(last, structure, position)
                if name == "ownership":
                    self.owners = event_asset.owners or []
                elif name == "tags":
                    self.facet_tags = event_asset.tags or []
                    of_columns = event_asset.values.get("columnTags", ())
                    self.column_tags = _labels((key, value) for _, key, value in of_columns)
        if "modelTags" in event_asset.values and last > self.model_tagged:
            self.model_tagged = last
            self.model_tags = [(key, value) for key, value in event_asset.values["modelTags"]]
        self.tags = _labels([*self.facet_tags, *self.model_tags]) if self.model_tags else self.facet_tags
        if "schema" in event_asset.facets:
            self._absorb_schema(event_asset, structure, last)
        if "tests" in event_asset.values or ASSERTIONS in event_asset.facets:
            self._absorb_tests(event_asset, last)
        if len(self.facets) > MAX_FACETS_PER_ASSET:
            self._forget_oldest_facets()
        if event_asset.is_dropped and (self.drop is None or last >= self.drop[0]):
            self.drop = (last, seen.last_run)
        if event_asset.is_output and seen.successes:
            self.writes = latest_of_two_runs(self.writes + seen.successes)

    def _absorb_schema(self, event_asset: EventAsset, structure: Key, order: EventOrder) -> None:
        text = None if event_asset.facets["schema"] == DELETED_FACET else event_asset.schema_text
        source = SchemaSource(order, content_key(text.encode()) if text else b"", structure)
        if text and "partialSchema" in event_asset.values:
            self.partial_schemas = with_source(self.partial_schemas, source, MOST_PARTIAL)
            return
        self.schema = max(self.schema or source, source)
        if text and "declares" in event_asset.full_schemas():
            self.declared_schemas = with_source(self.declared_schemas, source, MOST_REPORTED)

    def _absorb_tests(self, event_asset: EventAsset, order: EventOrder) -> None:
        if event_asset.facets.get(ASSERTIONS) == DELETED_FACET:
            self.tests_cleared = max(self.tests_cleared, order)
        results = [*self.tests, *(DataTestResult(order, *row) for row in event_asset.values.get("tests", ()))]
        results.sort(key=_rank)
        latest = {each.identity: each for each in results if each.order >= self.tests_cleared}
        self.tests = sorted(latest.values(), key=_rank)[-MAX_LABELS:]

    def _forget_oldest_facets(self) -> None:
        """Some producers put a run id in a facet's name. One that describes the asset always stays."""
        newest = sorted(self.facets.items(), key=lambda item: (item[0] in _YIELDS, item[1].order, item[0]))
        self.facets = dict(newest[-MAX_FACETS_PER_ASSET:])


def _rank(result: DataTestResult) -> tuple[EventOrder, bool, tuple[str, str, str]]:
    return result.order, not result.success, result.identity


def _labels(labels: Iterable[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
    return sorted(set(labels), key=lambda label: (label[0], label[1] or ""))


class RelationState(msgspec.Struct, gc=False):
    key: Key
    type: RelationType
    source: Key
    target: Key
    first: EventOrder = _NEVER
    last: EventOrder = b""
    last_permanent: EventOrder | None = None
    asserted_by: int = 0  # how many current lineages have it
    # The full schemas that its job gave on this side. An empty order stands for `last`, so that the
    # usual event changes nothing but that.
    schemas: list[SchemaSource] = []

    @classmethod
    def named_by(cls, edge: EventEdge) -> Self:
        return cls(edge.key, edge.type, edge.source, edge.target)

    @property
    def is_current(self) -> bool:
        return self.last_permanent is not None or self.asserted_by > 0

    def reported_schemas(self) -> list[SchemaSource]:
        return [each if each.order else replace(each, order=self.last) for each in self.schemas]

    def absorb(self, edge: EventEdge, seen: SeenRange) -> None:
        schemas = self.reported_schemas() if self.schemas else []
        if edge.schema:
            schemas = with_source(schemas, SchemaSource(seen.last, *edge.schema), MOST_REPORTED)
        if seen.first < self.first:
            self.first = seen.first
        if seen.last > self.last:
            self.last = seen.last
        if schemas:
            self.schemas = [replace(each, order=b"") if each.order == self.last else each for each in schemas]
        if edge.is_permanent:
            self.last_permanent = max(self.last_permanent or b"", seen.last)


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

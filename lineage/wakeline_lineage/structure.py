"""An event's structure: its assets and edges, without what changes from run to run.

A nightly job repeats its structure, so the structure is derived and stored once. It names each asset's facets
but holds only the few that lineage needs; the rest are read from the payload when someone asks.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import astuple

from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, asset_key, content_key, relation_key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.records import ColumnRecord

EventKind = Literal["run", "job", "dataset"]

DELETED_FACET = -1


class LineageLevel(IntEnum):
    """How much an event says about data flow. A baseline comes from the highest level there is."""

    NOTHING = 0
    READS = 1
    WRITES = 2


class Column(NamedTuple):
    name: str
    type: str | None
    description: str | None
    depth: int

    def as_record(self) -> ColumnRecord:
        return {"name": self.name, "type": self.type, "description": self.description}


def columns_in(schema_text: str | None) -> list[Column]:
    return [Column(*row) for row in jsontext.loads(schema_text or "[]")]


class Mapping(NamedTuple):
    source: str
    target: str | None  # None: the source affects the whole dataset
    transformations: list[dict[str, Any]]


class EventAsset(msgspec.Struct, gc=False):
    """What one event says about one asset."""

    key: Key
    type: AssetType
    namespace: str
    name: str
    # Facet name to the position, among the event's sorted datasets, of the entry that holds it.
    facets: dict[str, int] = {}
    # Position to the names of the input or output facets there.
    listings: dict[int, list[str]] = {}
    # Bulky parts stay JSON text until they are needed.
    schema_text: str | None = None
    owners: list[tuple[str, str | None]] | None = None
    tags: list[tuple[str, str | None]] | None = None
    description: str | None = None
    is_output: bool = False
    is_dropped: bool = False
    is_retired: bool = False
    # None: the event has no such facet for this dataset.
    declared_sources: list[Key] | None = None
    column_sources: list[Key] | None = None
    values: dict[str, Any] = {}  # by name, what a facet yields that has no field above

    @property
    def cost(self) -> int:
        """Of folding it. Its texts are stored, indexed and announced."""
        labels = 100 * (len(self.owners or ()) + len(self.tags or ()) + len(self.facets))
        labels += 100 * sum(len(self.values.get(name, ())) for name in ("tests", "columnTags", "modelTags"))
        return 1 + (len(self.namespace) + len(self.name) + len(self.schema_text or "") + labels) // 128

    def columns(self) -> list[Column]:
        return columns_in(self.schema_text)

    def full_schemas(self) -> dict[str, str]:
        """By what the event does with the dataset: "reads", "writes" or "declares"."""
        if self.schema_text is None or "partialSchema" in self.values:
            return {}
        also_read = {"reads": self.values["readSchema"]} if "readSchema" in self.values else {}
        return also_read | {self.values.get("schemaSide", "reads"): self.schema_text}


class EventEdge(msgspec.Struct, gc=False):
    """One relation, as one event asserts it."""

    key: Key
    type: RelationType
    source: Key
    target: Key
    is_permanent: bool = False  # current whatever the job does later
    is_data_flow: bool = False  # current while its run or declaration is
    mappings_text: str | None = None
    # Not stored. The digest of the full schema that the job gives on this side, and the structure's key.
    schema: tuple[Key, Key] | None = None

    def set_mappings(self, mappings: Iterable[Mapping]) -> None:
        """What a column's many sources share is written once, and afterwards as its number."""
        numbers: dict[object, int] = {}

        def once(value: Any, identity: object) -> Any:
            if identity in numbers:
                return numbers[identity]
            numbers[identity] = len(numbers)
            return value

        rows = [
            (
                source,
                once(target, target) if _is_long(target) else target,
                [once(step, id(step)) for step in steps],
            )
            for source, target, steps in mappings
        ]
        self.mappings_text = jsontext.dumps(rows).decode()

    def mappings(self) -> list[Mapping]:
        written: list[Any] = []

        def read(value: Any) -> Any:
            if type(value) is int:
                return written[value]
            if type(value) is dict or _is_long(value):
                written.append(value)
            return value

        rows = jsontext.loads(self.mappings_text or "[]")
        return [
            Mapping(source, read(target), [read(step) for step in steps]) for source, target, steps in rows
        ]


def _is_long(column: str | None) -> bool:
    return column is not None and len(column) > 100


class EventStructure(msgspec.Struct, gc=False):
    kind: EventKind
    main_asset: Key | None  # the event's job or dataset; None when a rule ignores it
    assets: dict[Key, EventAsset]
    edges: dict[Key, EventEdge]
    run_facets: list[str]
    is_streaming: bool | None
    values: dict[str, Any] = {}  # by name, what a producer's module or a preset says of the whole event
    key: Key = b""
    weight: int = 0  # about the bytes it takes in memory
    level: LineageLevel = LineageLevel.NOTHING
    cost: int = 0  # of folding it: one for each asset and edge, and more for bulk
    data_flow_edges: int = 0

    def seal(self, encoded: bytes, key: Key | None = None) -> None:
        self.key = key or content_key(encoded)
        self.weight = len(encoded) + 900 * len(self.assets) + 250 * len(self.edges) + 500
        self.cost = len(self.assets) + len(self.edges) + len(encoded) // 512
        types = [edge.type for edge in self.edges.values() if edge.is_data_flow]
        self.data_flow_edges = len(types)
        self.level = LineageLevel(bool(types) + ("writes" in types))
        for edge in self.edges.values():
            if edge.type in ("reads", "writes") and self.main_asset in (edge.source, edge.target):
                dataset = self.assets[edge.source if edge.type == "reads" else edge.target]
                if text := dataset.full_schemas().get(edge.type):
                    edge.schema = (content_key(text.encode()), self.key)


def encode_structure(structure: EventStructure) -> bytes:
    """JSON in the order of the fields, with positions in place of keys. Equal structures give equal bytes."""
    position = {key: index for index, key in enumerate(sorted(structure.assets))}

    def asset_row(asset: EventAsset) -> list[Any]:
        _, *names, facets, listings = astuple(asset)[:6]
        *details, declared, by_column, values = astuple(asset)[6:]
        sources = (keys and sorted({position[key] for key in keys}) for keys in (declared, by_column))
        row = [*names, sorted(facets.items()), sorted(listings.items()), *details, *sources]
        return [*row, values] if values else row

    assets = [asset_row(structure.assets[key]) for key in position]
    edges = [
        [edge.type, position[edge.source], position[edge.target], *astuple(edge)[4:-1]]
        for _, edge in sorted(structure.edges.items())
    ]
    head = [structure.kind, position.get(structure.main_asset or b""), structure.run_facets]
    return jsontext.dumps(
        [*head, structure.is_streaming, assets, edges, *([structure.values] if structure.values else [])]
    )


def decode_structure(encoded: bytes, stored_key: Key | None = None) -> EventStructure:
    kind, main_position, run_facets, is_streaming, asset_rows, edge_rows, *values = jsontext.loads(encoded)
    keys = [asset_key(*row[:3]) for row in asset_rows]
    main_asset = None if main_position is None else keys[main_position]
    structure = EventStructure(
        kind, main_asset, {}, {}, run_facets, is_streaming, values[0] if values else {}
    )
    for key, row in zip(keys, asset_rows, strict=True):
        asset = structure.assets[key] = EventAsset(key, *row)
        asset.facets, asset.listings = dict(asset.facets), dict(asset.listings)
        asset.owners, asset.tags = (labels and list(map(tuple, labels)) for labels in row[6:8])
        asset.declared_sources, asset.column_sources = (at and [keys[i] for i in at] for at in row[12:14])
    for relation_type, source, target, *rest in edge_rows:
        key = relation_key(relation_type, keys[source], keys[target])
        structure.edges[key] = EventEdge(key, relation_type, keys[source], keys[target], *rest)
    structure.seal(encoded, stored_key)
    return structure

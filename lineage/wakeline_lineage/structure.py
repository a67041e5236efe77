"""A structure is an event's structure without what changes from run to run.

A nightly job repeats its structure, so the structure is derived and stored once. It names each asset's facets
but holds only the few that lineage needs; the rest are read from the payload when someone asks.
"""

from enum import IntEnum
from typing import Any, Literal, NamedTuple

import msgspec

from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, asset_key, content_key, relation_key
from wakeline_schemas.kinds import AssetType, RelationType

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

    def columns(self) -> list[Column]:
        return [Column(*row) for row in jsontext.loads(self.schema_text or "[]")]


class EventEdge(msgspec.Struct, gc=False):
    """One relation, as one event asserts it."""

    key: Key
    type: RelationType
    source: Key
    target: Key
    is_permanent: bool = False  # current whatever the job does later
    is_data_flow: bool = False  # current while its run or declaration is
    mappings_text: str | None = None

    def mappings(self) -> list[Mapping]:
        return [Mapping(*row) for row in jsontext.loads(self.mappings_text)] if self.mappings_text else []


class EventStructure(msgspec.Struct, gc=False):
    kind: EventKind
    main_asset: Key | None  # the event's job or dataset; None when a rule ignores it
    assets: dict[Key, EventAsset]
    edges: dict[Key, EventEdge]
    run_facets: list[str]
    is_streaming: bool | None
    key: Key = b""
    weight: int = 0  # about the bytes it takes in memory
    level: LineageLevel = LineageLevel.NOTHING

    @property
    def item_count(self) -> int:
        """How many assets and relations a fold has to handle for it."""
        return len(self.assets) + len(self.edges)

    def seal(self, encoded: bytes) -> None:
        self.key = content_key(encoded)
        self.weight = len(encoded) + 900 * len(self.assets) + 250 * len(self.edges) + 500
        data_flow_types = {edge.type for edge in self.edges.values() if edge.is_data_flow}
        self.level = (
            LineageLevel.WRITES
            if "writes" in data_flow_types
            else LineageLevel.READS
            if data_flow_types
            else LineageLevel.NOTHING
        )


def encode_structure(structure: EventStructure) -> bytes:
    """Sorted throughout, so that equal structures get one key."""
    order = {key: index for index, key in enumerate(sorted(structure.assets))}

    def indexes(keys: list[Key] | None) -> list[int] | None:
        return None if keys is None else sorted({order[key] for key in keys})

    assets = [
        [
            *(m.type, m.namespace, m.name, sorted(m.facets.items()), sorted(m.listings.items())),
            *(m.schema_text, m.owners, m.tags, m.description, m.is_output, m.is_dropped, m.is_retired),
            *(indexes(m.declared_sources), indexes(m.column_sources)),
        ]
        for m in map(structure.assets.__getitem__, order)
    ]
    edges = [
        [a.type, order[a.source], order[a.target], a.is_permanent, a.is_data_flow, a.mappings_text]
        for _, a in sorted(structure.edges.items())
    ]
    main_asset = None if structure.main_asset is None else order[structure.main_asset]
    return jsontext.dumps(
        [structure.kind, main_asset, structure.run_facets, structure.is_streaming, assets, edges]
    )


def decode_structure(encoded: bytes) -> EventStructure:
    kind, main_asset, run_facets, is_streaming, mention_rows, assertion_rows = jsontext.loads(encoded)
    keys = [asset_key(*row[:3]) for row in mention_rows]

    def resolve(indexes: list[int] | None) -> list[Key] | None:
        return None if indexes is None else [keys[index] for index in indexes]

    def pairs(rows: list[Any] | None) -> list[tuple[str, str | None]] | None:
        return None if rows is None else [(first, second) for first, second in rows]

    assets = {}
    for key, row in zip(keys, mention_rows, strict=True):
        asset_type, namespace, name, facets, listings, schema_text, owners, tags, description = row[:9]
        is_output, is_dropped, is_retired, declared_sources, column_sources = row[9:]
        assets[key] = EventAsset(
            key,
            asset_type,
            namespace,
            name,
            dict(facets),
            dict(listings),
            schema_text,
            pairs(owners),
            pairs(tags),
            description,
            is_output,
            is_dropped,
            is_retired,
            resolve(declared_sources),
            resolve(column_sources),
        )
    edges = {}
    for relation_type, source, target, *rest in assertion_rows:
        key = relation_key(relation_type, keys[source], keys[target])
        edges[key] = EventEdge(key, relation_type, keys[source], keys[target], *rest)
    structure = EventStructure(
        kind, None if main_asset is None else keys[main_asset], assets, edges, run_facets, is_streaming
    )
    structure.seal(encoded)
    return structure

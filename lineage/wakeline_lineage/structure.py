"""A shape is an event's structure without what changes from run to run.

A nightly job repeats its shape, so the shape is derived and stored once. It names each asset's facets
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


class Tier(IntEnum):
    """How much an event says about data flow. A baseline comes from the highest tier there is."""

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


class Mention(msgspec.Struct, gc=False):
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


class Assertion(msgspec.Struct, gc=False):
    """One relation, as one event asserts it."""

    key: Key
    type: RelationType
    source: Key
    target: Key
    is_permanent: bool = False  # current whatever the job does later
    is_flow: bool = False  # current while its run or declaration is
    mappings_text: str | None = None

    def mappings(self) -> list[Mapping]:
        return [Mapping(*row) for row in jsontext.loads(self.mappings_text)] if self.mappings_text else []


class Shape(msgspec.Struct, gc=False):
    kind: EventKind
    subject: Key | None  # the event's job or dataset; None when a rule ignores it
    mentions: dict[Key, Mention]
    assertions: dict[Key, Assertion]
    run_facets: list[str]
    is_streaming: bool | None
    key: Key = b""
    weight: int = 0  # about the bytes it takes in memory
    tier: Tier = Tier.NOTHING

    @property
    def work(self) -> int:
        """How many assets and relations a fold has to handle for it."""
        return len(self.mentions) + len(self.assertions)

    def seal(self, encoded: bytes) -> None:
        self.key = content_key(encoded)
        self.weight = len(encoded) + 900 * len(self.mentions) + 250 * len(self.assertions) + 500
        flow_types = {assertion.type for assertion in self.assertions.values() if assertion.is_flow}
        self.tier = Tier.WRITES if "writes" in flow_types else Tier.READS if flow_types else Tier.NOTHING


def encode_shape(shape: Shape) -> bytes:
    """Sorted throughout, so that equal structures get one key."""
    order = {key: index for index, key in enumerate(sorted(shape.mentions))}

    def indexes(keys: list[Key] | None) -> list[int] | None:
        return None if keys is None else sorted({order[key] for key in keys})

    mentions = [
        [
            *(m.type, m.namespace, m.name, sorted(m.facets.items()), sorted(m.listings.items())),
            *(m.schema_text, m.owners, m.tags, m.description, m.is_output, m.is_dropped, m.is_retired),
            *(indexes(m.declared_sources), indexes(m.column_sources)),
        ]
        for m in map(shape.mentions.__getitem__, order)
    ]
    assertions = [
        [a.type, order[a.source], order[a.target], a.is_permanent, a.is_flow, a.mappings_text]
        for _, a in sorted(shape.assertions.items())
    ]
    subject = None if shape.subject is None else order[shape.subject]
    return jsontext.dumps([shape.kind, subject, shape.run_facets, shape.is_streaming, mentions, assertions])


def decode_shape(encoded: bytes) -> Shape:
    kind, subject, run_facets, is_streaming, mention_rows, assertion_rows = jsontext.loads(encoded)
    keys = [asset_key(*row[:3]) for row in mention_rows]

    def resolve(indexes: list[int] | None) -> list[Key] | None:
        return None if indexes is None else [keys[index] for index in indexes]

    def pairs(rows: list[Any] | None) -> list[tuple[str, str | None]] | None:
        return None if rows is None else [(first, second) for first, second in rows]

    mentions = {}
    for key, row in zip(keys, mention_rows, strict=True):
        asset_type, namespace, name, facets, listings, schema_text, owners, tags, description = row[:9]
        is_output, is_dropped, is_retired, declared_sources, column_sources = row[9:]
        mentions[key] = Mention(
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
    assertions = {}
    for relation_type, source, target, *rest in assertion_rows:
        key = relation_key(relation_type, keys[source], keys[target])
        assertions[key] = Assertion(key, relation_type, keys[source], keys[target], *rest)
    shape = Shape(
        kind, None if subject is None else keys[subject], mentions, assertions, run_facets, is_streaming
    )
    shape.seal(encoded)
    return shape

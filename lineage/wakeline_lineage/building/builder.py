"""A structure under construction."""

from typing import Any, NamedTuple, Protocol

from wakeline_lineage.building.fields import Name
from wakeline_lineage.building.reading import Reader, check_length
from wakeline_lineage.structure import EventAsset, EventEdge, Mapping
from wakeline_schemas.ids import Key, asset_key, relation_key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.limits import (
    MAX_COLUMN_MAPPINGS_PER_EVENT,
    MAX_DATASETS_PER_EVENT,
    MAX_RELATIONS_PER_EVENT,
)
from wakeline_schemas.names import clean_name, clean_namespace
from wakeline_schemas.problems import LimitExceededError, Path


class Identity(NamedTuple):
    """What the naming rules make of a name."""

    namespace: str
    name: str
    is_partition: bool = False  # the name as sent was of only a part of this dataset
    is_temporary: bool = False


class Rename(Protocol):
    """The naming rules."""

    presets: frozenset[str]

    def identify(
        self, asset_type: AssetType, namespace: str, name: str, owner: Name | None
    ) -> Identity | None:
        """None to leave the asset out. A temporary table belongs to the job `owner`."""

    def is_shared(self, job: Name, parent: Name | None) -> bool:
        """Whether unrelated programs run under this job's name."""


def without_credentials(name: Name) -> Name:
    return clean_namespace(name[0]), clean_name(name[1])


class StructureBuilder(Reader):
    def __init__(self, rename: Rename | None, owner: Name | None = None) -> None:
        super().__init__()
        self.assets: dict[Key, EventAsset] = {}
        self.edges: dict[Key, EventEdge] = {}
        self.job: EventAsset | None = None
        self.is_streaming: bool | None = None
        self.values: dict[str, Any] = {}
        self.presets = rename.presets if rename else frozenset()
        self._rename = rename
        self._owner = None if owner is None else without_credentials(owner)
        self._named_whole: set[Key] = set()
        self._by_spelling: dict[tuple[str, str, str], EventAsset | None] = {}
        self._mappings: dict[Key, dict[tuple[str, str | None], list[dict[str, Any]]]] = {}
        self._mapping_count = 0

    def asset(self, asset_type: AssetType, namespace: str, name: str, path: Path) -> EventAsset | None:
        spelling = (asset_type, namespace, name)
        if spelling not in self._by_spelling:
            check_length(namespace, (*path, "namespace"))
            check_length(name, (*path, "name"))
            self._by_spelling[spelling] = self._add(asset_type, clean_namespace(namespace), clean_name(name))
        return self._by_spelling[spelling]

    def named_asset(self, asset_type: AssetType, holder: Any, path: Path) -> EventAsset | None:
        name = self.name(holder, path)
        return None if name is None else self.asset(asset_type, *name, path)

    def relate(
        self, relation_type: RelationType, source: EventAsset, target: EventAsset, *, permanent: bool = False
    ) -> EventEdge:
        key = relation_key(relation_type, source.key, target.key)
        edge = self.edges.get(key)
        if edge is None:
            if len(self.edges) >= MAX_RELATIONS_PER_EVENT:
                raise LimitExceededError((), f"asserts more than {MAX_RELATIONS_PER_EVENT} relations")
            edge = self.edges[key] = EventEdge(key, relation_type, source.key, target.key)
        if permanent:
            edge.is_permanent = True
        else:
            edge.is_data_flow = True
        return edge

    def map_column(
        self, feeds: EventEdge, source: str, target: str | None, steps: list[dict[str, Any]]
    ) -> None:
        self._mapping_count += 1
        if self._mapping_count > MAX_COLUMN_MAPPINGS_PER_EVENT:
            raise LimitExceededError((), f"has more than {MAX_COLUMN_MAPPINGS_PER_EVENT} column mappings")
        self._mappings.setdefault(feeds.key, {}).setdefault((source, target), []).extend(steps)

    def attach_mappings(self) -> None:
        for key, mappings in self._mappings.items():
            pairs = sorted(mappings, key=lambda pair: (pair[0], pair[1] is not None, pair[1]))
            self.edges[key].set_mappings(Mapping(*pair, mappings[pair]) for pair in pairs)

    def keep_partitioned_tables(self) -> None:
        """To drop or move a partition is not to drop its table."""
        for key in self.assets.keys() - self._named_whole:
            self.assets[key].is_dropped = False

    def _add(self, asset_type: AssetType, namespace: str, name: str) -> EventAsset | None:
        identity: Identity | None = Identity(namespace, name)
        if self._rename is not None:
            identity = self._rename.identify(asset_type, namespace, name, self._owner)
        if identity is None:
            return None
        namespace, name = identity.namespace, identity.name
        key = asset_key(asset_type, namespace, name)
        if key not in self.assets:
            # The event's own job is not one of its datasets.
            if len(self.assets) > MAX_DATASETS_PER_EVENT:
                raise LimitExceededError((), f"names more than {MAX_DATASETS_PER_EVENT} datasets and jobs")
            self.assets[key] = EventAsset(key, asset_type, namespace, name)
        asset = self.assets[key]
        if identity.is_partition:
            asset.values["partitioned"] = True  # not its path, or each partition would be a structure
        else:
            self._named_whole.add(key)
        if identity.is_temporary:
            asset.values["temporary"] = True
        return asset

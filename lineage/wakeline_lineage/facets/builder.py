"""A shape under construction."""

from collections.abc import Callable
from typing import Any

from wakeline_lineage.facets.reading import Reader, check_length
from wakeline_lineage.structure import Assertion, Mention
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, asset_key, relation_key
from wakeline_schemas.kinds import AssetType, RelationType
from wakeline_schemas.limits import (
    MAX_COLUMN_MAPPINGS_PER_EVENT,
    MAX_DATASETS_PER_EVENT,
    MAX_RELATIONS_PER_EVENT,
)
from wakeline_schemas.masking import clean_namespace, mask_text
from wakeline_schemas.problems import LimitExceededError, Path

# Takes an asset's type, namespace and name to the spelling to use, or to None to leave it out.
Respell = Callable[[AssetType, str, str], tuple[str, str] | None]


class Draft(Reader):
    def __init__(self, respell: Respell | None) -> None:
        super().__init__()
        self.mentions: dict[Key, Mention] = {}
        self.assertions: dict[Key, Assertion] = {}
        self.job: Mention | None = None
        self.is_streaming: bool | None = None
        self._respell = respell
        self._by_spelling: dict[tuple[str, str, str], Mention | None] = {}
        self._mappings: dict[Key, dict[tuple[str, str | None], list[dict[str, Any]]]] = {}
        self._mapping_count = 0

    def asset(self, asset_type: AssetType, namespace: str, name: str, path: Path) -> Mention | None:
        spelling = (asset_type, namespace, name)
        if spelling not in self._by_spelling:
            check_length(namespace, (*path, "namespace"))
            check_length(name, (*path, "name"))
            self._by_spelling[spelling] = self._add(asset_type, clean_namespace(namespace), mask_text(name))
        return self._by_spelling[spelling]

    def named_asset(self, asset_type: AssetType, holder: Any, path: Path) -> Mention | None:
        name = self.name(holder, path)
        return None if name is None else self.asset(asset_type, *name, path)

    def relate(
        self, relation_type: RelationType, source: Mention, target: Mention, *, permanent: bool = False
    ) -> Assertion:
        key = relation_key(relation_type, source.key, target.key)
        assertion = self.assertions.get(key)
        if assertion is None:
            if len(self.assertions) >= MAX_RELATIONS_PER_EVENT:
                raise LimitExceededError((), f"asserts more than {MAX_RELATIONS_PER_EVENT} relations")
            assertion = self.assertions[key] = Assertion(key, relation_type, source.key, target.key)
        if permanent:
            assertion.is_permanent = True
        else:
            assertion.is_flow = True
        return assertion

    def map_column(
        self, feeds: Assertion, source: str, target: str | None, transformations: list[dict[str, Any]]
    ) -> None:
        self._mapping_count += 1
        if self._mapping_count > MAX_COLUMN_MAPPINGS_PER_EVENT:
            raise LimitExceededError((), f"has more than {MAX_COLUMN_MAPPINGS_PER_EVENT} column mappings")
        self._mappings.setdefault(feeds.key, {}).setdefault((source, target), []).extend(transformations)

    def attach_mappings(self) -> None:
        for key, mappings in self._mappings.items():
            rows = [
                (source, target, transformations) for (source, target), transformations in mappings.items()
            ]
            rows.sort(key=lambda row: (row[0], row[1] is not None, row[1]))
            self.assertions[key].mappings_text = jsontext.dumps(rows).decode()

    def _add(self, asset_type: AssetType, namespace: str, name: str) -> Mention | None:
        if self._respell is not None:
            respelled = self._respell(asset_type, namespace, name)
            if respelled is None:
                return None
            namespace, name = respelled
        key = asset_key(asset_type, namespace, name)
        if key not in self.mentions:
            # The event's own job is not one of its datasets.
            if len(self.mentions) > MAX_DATASETS_PER_EVENT:
                raise LimitExceededError((), f"names more than {MAX_DATASETS_PER_EVENT} datasets and jobs")
            self.mentions[key] = Mention(key, asset_type, namespace, name)
        return self.mentions[key]

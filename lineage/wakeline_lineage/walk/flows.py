"""What one run lineage says of the way from one dataset to another."""

from collections.abc import Iterable
from functools import cache, cached_property, partial

from wakeline_lineage.facets.column_lineage import UNPLACED
from wakeline_lineage.structure import EventAsset, Mapping, columns_in
from wakeline_lineage.walk.columns import ColumnNames
from wakeline_lineage.walk.gaps import Gap
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, declared_columns, lineage_steps
from wakeline_schemas.ids import Key, relation_key


class Flow:
    def __init__(self, source: Key, target: Key, followed: FollowedLineage) -> None:
        self.source, self.target, self.followed = source, target, followed
        lineage = followed.lineage
        self.writers = tuple(edge.source for edge in lineage.into[target] if edge.type == "writes")
        self.mappings = lineage.mappings_of(relation_key("feeds", source, target))

    def as_gap(self) -> Gap:
        return Gap(self.source, self.target, min(self.writers, default=None))

    def namesakes(self, column: str) -> list[str]:
        """The target's columns of this name. Without a full schema, it is taken to have one."""
        if not self._declared.all or column in self._declared.all:
            return [column]
        return self._declared.matching(column)

    def unplaced_targets(self, column: str | None) -> list[str | None]:
        """Of the mappings from this column of a table that the producer did not name."""
        sources, targets = self._unplaced
        return [target for source in sources.matching(column) for target in targets[source]]

    @cached_property
    def _declared(self) -> ColumnNames:
        schemas = {text for report in self._reports() for text in report.full_schemas().values()}
        return ColumnNames(column.name for text in schemas for column in columns_in(text))

    @cached_property
    def _unplaced(self) -> tuple[ColumnNames, dict[str, list[str | None]]]:
        targets: dict[str, list[str | None]] = {}
        for report in self._reports():
            for source, target in report.values.get(UNPLACED, ()):
                targets.setdefault(source, []).append(target)
        return ColumnNames(targets), targets

    def _reports(self) -> Iterable[EventAsset]:
        structures = self.followed.lineage.structures.values()
        return (each.assets[self.target] for each in structures if self.target in each.assets)


class MappedColumns:
    """The mappings out of one dataset in one run lineage, by their source column."""

    def __init__(self, dataset: Key, followed: FollowedLineage) -> None:
        self._by_source: dict[str, list[tuple[Flow, Mapping]]] = {}
        for step in lineage_steps("columns", Node(dataset), followed, upstream=False):
            flow = Flow(dataset, step.target, followed)
            for mapping in flow.mappings:
                self._by_source.setdefault(mapping.source, []).append((flow, mapping))
        self._names = ColumnNames(self._by_source)
        self._declared = cache(partial(declared_columns, dataset, followed))

    def from_column(self, column: str | None) -> list[tuple[Flow, Mapping]]:
        return [
            each for name in self._names.matching(column, self._declared) for each in self._by_source[name]
        ]

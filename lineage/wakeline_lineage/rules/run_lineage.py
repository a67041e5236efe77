"""The data flow of one run: the union of its structures. Runs that repeat one another share it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from wakeline_lineage.structure import EventEdge, EventStructure, Mapping
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key

_NONE: frozenset[Key] = frozenset()


def lineage_key(structures: Iterable[Key]) -> Key:
    return content_key(b"".join(sorted(structures)))


class RunLineage:
    def __init__(self, structures: Iterable[EventStructure] = ()) -> None:
        self.structures: dict[Key, EventStructure] = {}
        self.edges: dict[Key, EventEdge] = {}
        self._mappings: dict[Key, list[Mapping]] = {}
        self.add(structures)

    def add(self, structures: Iterable[EventStructure]) -> None:
        """A walk learns a long run's lineage a part at a time."""
        for structure in structures:
            if structure.key not in self.structures:
                self.structures[structure.key] = structure
                self.edges.update((key, edge) for key, edge in structure.edges.items() if edge.is_data_flow)
                self._forget_what_was_worked_out()

    def _forget_what_was_worked_out(self) -> None:
        self._mappings = {}
        for name in ("into", "out_of", "written", "_inputs", "_feeders"):
            vars(self).pop(name, None)

    @cached_property
    def into(self) -> dict[Key, list[EventEdge]]:
        by_target = defaultdict(list)
        for edge in self.edges.values():
            by_target[edge.target].append(edge)
        return dict(by_target)

    @cached_property
    def out_of(self) -> dict[Key, list[EventEdge]]:
        by_source = defaultdict(list)
        for edge in self.edges.values():
            by_source[edge.source].append(edge)
        return dict(by_source)

    @cached_property
    def written(self) -> set[Key]:
        return {edge.target for edge in self.edges.values() if edge.type == "writes"}

    def passes_through_a_job(self, feeds: EventEdge) -> bool:
        """Whether a `reads` and a `writes` of this run lineage already join the two ends."""
        writers = (edge.source for edge in self.into[feeds.target] if edge.type == "writes")
        return any(feeds.source in self._inputs.get(job, _NONE) for job in writers)

    def sources_of(self, dataset: Key) -> set[Key]:
        return set().union(*self._feeders.get(dataset, ()))

    def targets_of(self, dataset: Key) -> set[Key]:
        return {
            target for target, groups in self._feeders.items() if any(dataset in group for group in groups)
        }

    def mappings_of(self, relation: Key) -> list[Mapping]:
        if relation not in self._mappings:
            self._mappings[relation] = merged_mappings(self.structures.values(), relation)
        return self._mappings[relation]

    @cached_property
    def _inputs(self) -> dict[Key, frozenset[Key]]:
        return {
            job: frozenset(edge.source for edge in edges)
            for job, edges in self.into.items()
            if edges[0].type == "reads"
        }

    @cached_property
    def _feeders(self) -> dict[Key, list[frozenset[Key]]]:
        """Each output's sources, as groups that outputs share: n inputs and n outputs must not cost n²."""
        declared: dict[Key, set[Key]] = defaultdict(set)
        by_column: dict[Key, set[Key]] = defaultdict(set)
        for structure in self.structures.values():
            for key, event_asset in structure.assets.items():
                if event_asset.declared_sources is not None:
                    declared[key].update(event_asset.declared_sources)
                if event_asset.column_sources is not None:
                    by_column[key].update(event_asset.column_sources)
                    if structure.kind == "dataset":  # only within a run does one facet override the other
                        declared[key].update(event_asset.column_sources)
        named_by_columns = set().union(*by_column.values())
        unnamed_inputs = {job: inputs - named_by_columns for job, inputs in self._inputs.items()}

        feeders = {}
        for target, edges in self.into.items():
            if edges[0].type == "reads":
                continue
            jobs = {edge.source for edge in edges if edge.type == "writes"}
            if target in declared:
                through_jobs = [self._inputs.get(job, _NONE) for job in declared[target] & jobs]
                feeders[target] = [frozenset(declared[target] - jobs), *through_jobs]
            elif target in by_column:
                feeders[target] = [
                    frozenset(by_column[target]),
                    *(unnamed_inputs.get(job, _NONE) for job in jobs),
                ]
            else:
                feeders[target] = [self._inputs.get(job, _NONE) for job in jobs]
        return feeders


def merged_mappings(structures: Iterable[EventStructure], relation: Key) -> list[Mapping]:
    edges = {edge.mappings_text: edge for structure in structures if (edge := structure.edges.get(relation))}
    return merge_mappings(mapping for edge in edges.values() for mapping in edge.mappings())


def merge_mappings(mappings: Iterable[Mapping]) -> list[Mapping]:
    """One mapping per pair of columns, with the union of their transformations, in a fixed order."""
    steps: dict[tuple[str, str | None], list[dict[str, Any]]] = defaultdict(list)
    for mapping in mappings:
        steps[mapping.source, mapping.target].extend(mapping.transformations)
    return [
        Mapping(*pair, _distinct(steps[pair]))
        for pair in sorted(steps, key=lambda pair: (pair[0], pair[1] is not None, pair[1]))
    ]


def _distinct(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if len(steps) < 2:
        return steps
    by_text = {jsontext.dumps(step): step for step in steps}
    return [by_text[text] for text in sorted(by_text)]

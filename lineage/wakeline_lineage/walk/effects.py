"""What a change at one node touches directly."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from wakeline_lineage.facets.column_lineage import UNPLACED
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import EventAsset, Mapping, columns_in
from wakeline_lineage.walk.columns import matching, same_name
from wakeline_lineage.walk.gaps import Gap, gaps_at
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, Step, lineage_steps, link_steps
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.records import INFERRED_SOURCE


class Effect(NamedTuple):
    to: Node
    half_steps: int
    jobs: tuple[Key, ...] = ()  # those that write `to`
    is_guess: bool = False
    is_masked: bool = False
    gap: Gap | None = None
    is_inferred: bool = False  # the producer did not name the mapping's source


class Surroundings:
    """What leads out of one asset. The work that its columns share is done once."""

    def __init__(self, key: Key, lineages: list[FollowedLineage], links: list[RelationState]) -> None:
        self._key, self.lineages, self._links = key, lineages, links

    def effects_of(self, node: Node) -> Iterator[Effect]:
        is_job = node.follows == "outputs"
        for link in self._links:
            for step in link_steps("jobs" if is_job else "datasets", node, link, upstream=False):
                # A job writes what its children do, so they are as near as its outputs.
                half_steps = 1 if step.type == "parent" else step.half_steps
                yield Effect(step.to._replace(follows=node.follows), half_steps)
        if is_job:
            yield from self._of_job()
            return
        effects = self._of_dataset() if node.follows == "datasets" else self._of_column(node)
        for effect in effects:
            yield effect
            # A job sees the values before it masks them.
            yield from (Effect(_job(job), 1, is_guess=effect.is_guess) for job in effect.jobs)
        for job in self._readers_without_mappings:
            yield Effect(_job(job), 1, is_guess=node.follows == "columns")

    def mapped_columns(self) -> set[str]:
        return {mapping.source for step in self._steps for mapping in _mappings(step)}

    def _of_job(self) -> Iterator[Effect]:
        for followed in self.lineages:
            for step in lineage_steps("jobs", Node(self._key), followed, upstream=False):
                if step.type == "writes":
                    yield Effect(Node(step.target, follows="datasets"), 1, (self._key,))
                else:
                    yield Effect(Node(step.target, follows="outputs"), step.half_steps)

    def _of_dataset(self) -> Iterator[Effect]:
        for step in self._steps:
            to = Node(step.target, follows="datasets")
            yield Effect(to, 2, _writers(step), is_masked=_all_mask(_mappings(step)))

    def _of_column(self, node: Node) -> Iterator[Effect]:
        for followed in self.lineages:
            for step in lineage_steps("columns", node, followed, upstream=False):
                mappings = step.mappings or []
                is_inferred = all(map(_is_inferred, mappings))
                yield Effect(step.to, 2, _writers(step), is_inferred, _all_mask(mappings), None, is_inferred)
        for step, gap in self._gaps:
            yield Effect(Node(step.target), 2, _writers(step), is_guess=True, gap=gap)
            for column in _namesakes(node.column, step):
                yield Effect(Node(step.target, column), 2, _writers(step), is_guess=True, gap=gap)
        for step, targets in self._unplaced:
            for source in matching(node.column, set(targets)):
                for target in targets[source] if node.column else [None]:
                    yield Effect(Node(step.target, target), 2, _writers(step), True, is_inferred=True)

    @cached_property
    def _steps(self) -> list[Step]:
        node = Node(self._key)
        return [step for each in self.lineages for step in lineage_steps("datasets", node, each, False)]

    @cached_property
    def _gaps(self) -> list[tuple[Step, Gap]]:
        gaps = set(gaps_at(self._key, self.lineages, upstream=False))
        candidates = ((s, Gap(s.source, s.target, min(_writers(s), default=None))) for s in self._steps)
        return [(step, gap) for step, gap in candidates if gap in gaps]

    @cached_property
    def _unplaced(self) -> list[tuple[Step, dict[str | None, list[str | None]]]]:
        """Mappings that may start at any input. A gap has its own guess."""
        found = []
        for step in filter(_mappings, self._steps):
            targets: dict[str | None, list[str | None]] = {}
            for output in _reports(step):
                for source, target in output.values.get(UNPLACED, ()):
                    targets.setdefault(source, []).append(target)
            if targets:
                found.append((step, targets))
        return found

    @cached_property
    def _readers_without_mappings(self) -> list[Key]:
        """Nothing tells which columns they use."""
        readers = {
            edge.target
            for followed in self.lineages
            if followed.is_current
            for edge in followed.lineage.out_of.get(self._key, ())
            if edge.type == "reads"
        }
        return sorted(readers.difference(*(_writers(step) for step in self._steps if _mappings(step))))


def _job(key: Key) -> Node:
    return Node(key, follows="nothing")


def _writers(step: Step) -> tuple[Key, ...]:
    edges = step.followed.lineage.into[step.target] if step.followed else []
    return tuple(edge.source for edge in edges if edge.type == "writes")


def _mappings(step: Step) -> list[Mapping]:
    key = relation_key("feeds", step.source, step.target)
    return step.followed.lineage.mappings_of(key) if step.followed else []


def _reports(step: Step) -> Iterable[EventAsset]:
    """What the run's events say of the step's target."""
    structures = step.followed.lineage.structures.values() if step.followed else ()
    return (each.assets[step.target] for each in structures if step.target in each.assets)


def _namesakes(column: str | None, step: Step) -> set[str]:
    """The target's columns of this name. Without a full schema, it is taken to have one."""
    if column is None:
        return set()
    schemas = {text for output in _reports(step) for text in output.full_schemas().values()}
    declared = {each.name for text in schemas for each in columns_in(text)}
    if not declared or column in declared:
        return {column}
    return {name for name in declared if same_name(name, column)}


def _all_mask(mappings: list[Mapping]) -> bool:
    return bool(mappings) and all(any(s.get("masking") for s in each.transformations) for each in mappings)


def _is_inferred(mapping: Mapping) -> bool:
    return any(step.get("description", "").startswith(INFERRED_SOURCE) for step in mapping.transformations)

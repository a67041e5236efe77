"""What a change at one node touches directly."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.structure import Mapping
from wakeline_lineage.walk.flows import Flow, MappedColumns
from wakeline_lineage.walk.gaps import Gap, gaps_at
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, lineage_steps, link_steps
from wakeline_schemas.ids import Key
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
        return {mapping.source for flow in self._flows for mapping in flow.mappings}

    def _of_job(self) -> Iterator[Effect]:
        for followed in self.lineages:
            for step in lineage_steps("jobs", Node(self._key), followed, upstream=False):
                if step.type == "writes":
                    yield Effect(Node(step.target, follows="datasets"), 1, (self._key,))
                else:
                    yield Effect(Node(step.target, follows="outputs"), step.half_steps)

    def _of_dataset(self) -> Iterator[Effect]:
        for flow in self._flows:
            is_masked = bool(flow.mappings) and all(map(_masks, flow.mappings))
            yield Effect(Node(flow.target, follows="datasets"), 2, flow.writers, is_masked=is_masked)

    def _of_column(self, node: Node) -> Iterator[Effect]:
        """Where no single column is traced, none is named further on."""
        column = node.column
        for mapped in self._mapped:
            for flow, mapping in mapped.from_column(column):
                to, is_inferred = Node(flow.target, column and mapping.target), _is_inferred(mapping)
                yield Effect(to, 2, flow.writers, is_inferred, _masks(mapping), is_inferred=is_inferred)
        for flow in self._flows:
            if (gap := flow.as_gap()) in self._gaps:
                for guess in (None, *(flow.namesakes(column) if column else ())):
                    yield Effect(Node(flow.target, guess), 2, flow.writers, is_guess=True, gap=gap)
            for target in flow.unplaced_targets(column):
                to = Node(flow.target, column and target)
                yield Effect(to, 2, flow.writers, is_guess=True, is_inferred=True)

    @cached_property
    def _flows(self) -> list[Flow]:
        return [
            Flow(self._key, step.target, followed)
            for followed in self.lineages
            for step in lineage_steps("datasets", Node(self._key), followed, upstream=False)
        ]

    @cached_property
    def _mapped(self) -> list[MappedColumns]:
        return [MappedColumns(self._key, followed) for followed in self.lineages]

    @cached_property
    def _gaps(self) -> set[Gap]:
        return set(gaps_at(self._key, self.lineages, upstream=False))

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
        return sorted(readers.difference(*(flow.writers for flow in self._flows if flow.mappings)))


def _job(key: Key) -> Node:
    return Node(key, follows="nothing")


def _masks(mapping: Mapping) -> bool:
    return any(step.get("masking") for step in mapping.transformations)


def _is_inferred(mapping: Mapping) -> bool:
    return any(step.get("description", "").startswith(INFERRED_SOURCE) for step in mapping.transformations)

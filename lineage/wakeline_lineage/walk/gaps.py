"""Where a column trace cannot go on, because data flows there and nobody said through which columns."""

from collections.abc import Iterator
from typing import NamedTuple

from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, lineage_steps
from wakeline_schemas.ids import Key, relation_key


class Gap(NamedTuple):
    source: Key
    target: Key
    job: Key | None


def gaps_at(dataset: Key, lineages: list[FollowedLineage], upstream: bool) -> Iterator[Gap]:
    steps = [
        (step, followed.lineage)
        for followed in lineages
        for step in lineage_steps("datasets", Node(dataset), followed, upstream)
    ]
    mapped = {
        step.to.key
        for step, lineage in steps
        if lineage.mappings_of(relation_key("feeds", step.source, step.target))
    }
    for step, lineage in steps:
        if step.to.key not in mapped:
            writers = (edge.source for edge in lineage.into[step.target] if edge.type == "writes")
            yield Gap(step.source, step.target, min(writers, default=None))

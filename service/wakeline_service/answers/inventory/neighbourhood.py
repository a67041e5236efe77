"""Current lineage without a direction: two jobs are neighbours if they use the same data."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.source import FollowedLineage
from wakeline_lineage.walk.steps import Node, lineage_steps
from wakeline_schemas.ids import Key, relation_key
from wakeline_schemas.limits import MAX_INVENTORY_NODES
from wakeline_service.answers.inventory.reading import MOST_ROWS, Reading
from wakeline_service.queries.current_graph import CurrentGraph
from wakeline_store.slicing import in_slices


class Flow(NamedTuple):
    job: Key
    dataset: Key
    is_write: bool


@dataclass(slots=True)
class Neighbourhood:
    """Datasets go by their primary names."""

    jobs: set[Key] = field(default_factory=set)
    datasets: set[Key] = field(default_factory=set)
    flows: set[Flow] = field(default_factory=set)


async def neighbourhood_of(reading: Reading, start: AssetState, depth: int) -> Neighbourhood:
    """The jobs within `depth` of one, with all their datasets. A dataset starts at its latest writer."""
    edges, found = _Edges(reading, *await reading.current_graph()), Neighbourhood()
    level = {start.key}
    if start.type == "dataset":
        await reading.learn_names([start.key])
        if start.key not in reading.names:
            return found
        found.datasets.add(reading.primary(start.key, start.key).key)
        level = await _first_job(reading, await edges.at_datasets(found.datasets))
    expanded: set[Key] = set()
    for distance in range(depth + 1):
        flows = await edges.at_jobs(level)
        await reading.learn_names(each.dataset for own in flows.values() for each in own)
        for job in sorted(level):
            known = (each for each in flows[job] if each.dataset in reading.names)
            own = {each._replace(dataset=reading.primary(each.dataset, start.key).key) for each in known}
            added = {each.dataset for each in own} - found.datasets
            # A job comes with all its datasets or not at all, so that none seems to lack one.
            if distance and len(found.jobs) + len(found.datasets) + len(added) >= MAX_INVENTORY_NODES:
                reading.is_cut = True
                return found
            found.jobs.add(job)
            found.datasets |= added
            found.flows |= own
        if distance == depth:
            break
        level = {each.job for each in await edges.at_datasets(found.datasets - expanded)} - found.jobs
        expanded |= found.datasets
        if not level:
            break
    return found


async def _first_job(reading: Reading, flows: set[Flow]) -> set[Key]:
    keys = {
        relation_key("writes", job, dataset) if is_write else relation_key("reads", dataset, job): (
            job,
            is_write,
        )
        for job, dataset, is_write in flows
    }
    relations = await reading.generation.relations.load(keys)
    ranked = sorted((keys[key][1], each.last, keys[key][0]) for key, each in relations.items())
    return {job for _, _, job in ranked[-1:]}


class _Edges:
    def __init__(self, reading: Reading, graph: CurrentGraph, retired: set[Key]) -> None:
        self._reading, self._graph, self._retired = reading, graph, retired
        # The run lineage that wrote a dropped table is found only from that table, not from its job.
        self._entered = defaultdict[Key, set[FollowedLineage]](set)
        self._entered_by = defaultdict[Key, set[Flow]](set)

    async def at_datasets(self, datasets: set[Key]) -> set[Flow]:
        names = {name for key in datasets for name in self._reading.names[key]} - self._retired
        flows = set()
        async for followed in in_slices(await self._around(names)):
            for flow in self._flows(followed, names):
                flows.add(flow)
                self._entered[flow.job].add(followed)
                self._entered_by[flow.job].add(flow)
        return flows

    async def at_jobs(self, jobs: set[Key]) -> dict[Key, set[Flow]]:
        lineages = {*await self._around(jobs), *(each for job in jobs for each in self._entered[job])}
        flows = {job: set(self._entered_by[job]) for job in jobs}
        async for followed in in_slices(lineages):
            for flow in self._flows(followed, jobs):
                flows[flow.job].add(flow)
        return flows

    async def _around(self, keys: set[Key]) -> list[FollowedLineage]:
        if not keys:
            return []
        around = await self._graph.around(list(keys), list(keys), MOST_ROWS)
        self._reading.is_cut |= around.is_cut
        return around.lineages

    def _flows(self, followed: FollowedLineage, keys: set[Key]) -> set[Flow]:
        flows = set()
        for upstream, ends in ((True, followed.lineage.into), (False, followed.lineage.out_of)):
            for key in keys & ends.keys():
                for step in lineage_steps("jobs", Node(key, followed=followed), followed, upstream):
                    if step.type == "reads":
                        flows.add(Flow(step.target, step.source, False))
                    elif step.type == "writes":
                        flows.add(Flow(step.source, step.target, True))
        return {each for each in flows if self._retired.isdisjoint(each[:2])}

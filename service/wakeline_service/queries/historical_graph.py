"""Where a walk gets the flows and links around its frontier, in a fixed number of queries a step."""

import asyncio
from dataclasses import dataclass, field

from wakeline_lineage.rules.run import Unit
from wakeline_lineage.rules.run_lineage import Flow, flow_key
from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_service.fold.writers import last_writers
from wakeline_service.queries import past
from wakeline_store.graph import history, relations, runs
from wakeline_store.graph.generation import Generation


@dataclass(slots=True, eq=False)
class Lane:
    """A flow as a walk may use it."""

    flow: Flow
    is_current: bool
    # Set when the flow is here only to keep datasets attached: those, and whether each is deleted.
    keeps: dict[Key, bool] | None = None
    # Set when a window narrows a current flow: only what one of these also says is followed.
    witnesses: "list[Lane] | None" = None


@dataclass(slots=True)
class Surroundings:
    lanes: list[Lane] = field(default_factory=list)
    links: list[RelationState] = field(default_factory=list)
    is_cut: bool = False  # there was more than any reply could show


class Past:
    """Any other time or scope, from the runs of the jobs that the walk meets."""

    def __init__(self, generation: Generation, retired: set[Key], period: Period) -> None:
        self._generation = generation
        self._retired = retired
        self._period = period
        self._known = past.known_by(period)
        self._units: dict[Key, list[Unit]] = {}
        self._lanes: dict[Key, dict[Key, Lane]] = {}
        self._current: dict[Key, dict[Key, Unit]] = {}
        self._attached: dict[Key, Lane] = {}
        self._judged: set[Key] = set()

    async def around(self, into: list[Key], out_of: list[Key]) -> Surroundings:
        shapes = self._generation.shapes
        writing, reading, links = await asyncio.gather(
            shapes.subjects_with_end("targets", into),
            shapes.subjects_with_end("sources", out_of),
            relations.permanent_links(self._generation.relations, into, out_of),
        )
        subjects = {*writing, *reading}
        await self._load(subjects)
        lanes = [lane for subject in sorted(subjects) for lane in self._lanes[subject].values()]
        if self._period.wants_current and not self._period.has_window:
            await self._attach(into, set(out_of), reading)
            lanes += self._attached.values()
        return Surroundings(lanes, await self._asserted(links))

    async def _load(self, subjects: set[Key]) -> None:
        unseen = list(subjects - self._units.keys())
        if not unseen:
            return
        match = {"subject": {"$in": unseen}, **runs.HAS_FLOW}
        shown = units = await past.units_within(self._generation, match, self._known)
        if self._period.has_window:
            shown = await past.units_within(self._generation, match, past.asked_about(self._period))
        for subject in unseen:
            self._units[subject], self._lanes[subject], self._current[subject] = [], {}, {}
        for unit in units:
            self._units[unit.subject].append(unit)
        current_shapes = set()
        current = past.distinct_flows(past.current_units(units, self._retired))
        for key, unit in current.items():
            self._current[unit.subject][key] = unit
            current_shapes |= unit.shapes
        distinct = past.distinct_flows(shown)
        flows = await self._generation.shapes.flows(unit.shapes for unit in distinct.values())
        for key, unit in sorted(distinct.items()):
            # A window may show only a part of a current run.
            is_part = self._period.has_window and unit.shapes <= current_shapes
            is_current = is_part or key in self._current[unit.subject]
            if is_current or self._period.has_window or not self._period.wants_current:
                self._lanes[unit.subject][key] = Lane(flows[key], is_current)
        if self._period.has_window and self._period.wants_current:
            await self._keep_what_is_current(unseen, current)

    async def _keep_what_is_current(self, subjects: list[Key], current: dict[Key, Unit]) -> None:
        """An edge that is current may have been asserted in the window by a run that is not."""
        flows = await self._generation.shapes.flows(unit.shapes for unit in current.values())
        for subject in subjects:
            in_window = list(self._lanes[subject].values())
            self._lanes[subject] = {
                key: Lane(flows[key], True, witnesses=in_window) for key in sorted(self._current[subject])
            }

    async def _attach(self, into: list[Key], out_of: set[Key], reading: list[Key]) -> None:
        """Find which of the datasets in reach had no current writer, and who wrote them last."""
        readers = past.distinct_flows(unit for subject in reading for unit in self._units[subject])
        flows = await self._generation.shapes.flows(unit.shapes for unit in readers.values())
        reached = (flow.written for flow in flows.values() if not out_of.isdisjoint(flow.out_of))
        datasets = set(into).union(*reached) - self._judged
        self._judged |= datasets
        subjects = await self._generation.shapes.subjects_with_end("targets", list(datasets))
        await self._load(set(subjects))
        for subject in subjects:
            for lane in self._lanes[subject].values():
                datasets -= lane.flow.written
        writers = await last_writers(
            self._generation.shapes.flows, (unit for key in subjects for unit in self._units[key])
        )
        orphans = {
            d: writers[d] for d in datasets if d in writers and writers[d].subject not in self._retired
        }
        if not orphans:
            return
        states, _ = await past.states_of(self._generation, orphans, self._known)
        flows = await self._generation.shapes.flows(writer.shapes for writer in orphans.values())
        for dataset, writer in sorted(orphans.items()):
            key = flow_key(writer.shapes)
            keeps = self._attached.setdefault(key, Lane(flows[key], False, {})).keeps
            if keeps is not None and dataset in states:
                keeps[dataset] = states[dataset].is_deleted

    async def _asserted(self, links: list[RelationState]) -> list[RelationState]:
        window = past.asked_about(self._period)
        # A `feeds` may have been asserted by column lineage long before a rename made it permanent.
        sure = {r.key for r in links if r.type != "feeds" and window.holds(time_of(r.first))}
        unsure = [link for link in links if link.key not in sure]
        if unsure:
            candidates = await self._generation.shapes.naming({link.target for link in unsure})
            present = await history.edge_events(self._generation, candidates, window, 1)
            for shape in (await self._generation.shapes.load(present)).values():
                sure.update(key for key, assertion in shape.assertions.items() if assertion.is_permanent)
        return [link for link in links if link.key in sure]

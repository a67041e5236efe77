"""Where a walk gets the run lineages and links around its frontier, in a fixed number of queries a step."""

import asyncio

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import lineage_key
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.rules.writers import last_writers
from wakeline_lineage.walk.source import FollowedLineage, Neighbours
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_service.queries import past
from wakeline_store.graph.generation import Generation


class HistoricalGraph:
    """Any other time or scope, from the runs of the jobs that the walk meets."""

    def __init__(self, generation: Generation, retired: set[Key], period: Period) -> None:
        self._generation = generation
        self._retired = retired
        self._period = period
        self._known = past.known_by(period)
        self._runs: dict[Key, list[Run]] = {}
        self._followed: dict[Key, dict[Key, FollowedLineage]] = {}
        self._current: dict[Key, dict[Key, Run]] = {}
        self._attached: dict[Key, FollowedLineage] = {}
        self._decided: set[Key] = set()

    async def around(self, into: list[Key], out_of: list[Key], *, links_only: bool = False) -> Neighbours:
        structures = self._generation.structures
        writing, reading, links = await asyncio.gather(
            structures.main_assets_with_end("targets", into),
            structures.main_assets_with_end("sources", out_of),
            self._generation.relations.permanent_links(into, out_of),
        )
        main_assets = {*writing, *reading}
        await self._load(main_assets)
        lineages = [
            followed for main_asset in sorted(main_assets) for followed in self._followed[main_asset].values()
        ]
        if self._period.wants_current and not self._period.has_window:
            await self._attach(into, set(out_of), reading)
            lineages += self._attached.values()
        return Neighbours(lineages, await self._asserted(links))

    async def _load(self, main_assets: set[Key]) -> None:
        unseen = list(main_assets - self._runs.keys())
        if not unseen:
            return
        shown = runs = await past.runs_within(self._generation, unseen, self._known)
        if self._period.has_window:
            shown = await past.runs_within(self._generation, unseen, past.asked_about(self._period))
        for main_asset in unseen:
            self._runs[main_asset], self._followed[main_asset], self._current[main_asset] = [], {}, {}
        for run in runs:
            self._runs[run.main_asset].append(run)
        current_structures = set()
        current = past.distinct_lineages(past.current_among(runs, self._retired))
        for key, run in current.items():
            self._current[run.main_asset][key] = run
            current_structures |= run.structures
        distinct = past.distinct_lineages(shown)
        lineages = await self._generation.structures.lineages(run.structures for run in distinct.values())
        for key, run in sorted(distinct.items()):
            # A window may show only a part of a current run.
            is_part = self._period.has_window and run.structures <= current_structures
            is_current = is_part or key in self._current[run.main_asset]
            if is_current or self._period.has_window or not self._period.wants_current:
                self._followed[run.main_asset][key] = FollowedLineage(lineages[key], is_current)
        if self._period.has_window and self._period.wants_current:
            await self._keep_what_is_current(unseen, current)

    async def _keep_what_is_current(self, main_assets: list[Key], current: dict[Key, Run]) -> None:
        """An edge that is current may have been asserted in the window by a run that is not."""
        lineages = await self._generation.structures.lineages(run.structures for run in current.values())
        for main_asset in main_assets:
            in_window = list(self._followed[main_asset].values())
            self._followed[main_asset] = {
                key: FollowedLineage(lineages[key], True, in_window=in_window)
                for key in sorted(self._current[main_asset])
            }

    async def _attach(self, into: list[Key], out_of: set[Key], reading: list[Key]) -> None:
        """Find which of the datasets in reach had no current writer, and who wrote them last."""
        readers = past.distinct_lineages(run for main_asset in reading for run in self._runs[main_asset])
        lineages = await self._generation.structures.lineages(run.structures for run in readers.values())
        reached = (lineage.written for lineage in lineages.values() if not out_of.isdisjoint(lineage.out_of))
        datasets = set(into).union(*reached) - self._decided
        self._decided |= datasets
        main_assets = await self._generation.structures.main_assets_with_end("targets", list(datasets))
        await self._load(set(main_assets))
        for main_asset in main_assets:
            for followed in self._followed[main_asset].values():
                datasets -= followed.lineage.written
        writers = await last_writers(
            self._generation.structures.lineages, (run for key in main_assets for run in self._runs[key])
        )
        orphans = {
            d: writers[d] for d in datasets if d in writers and writers[d].main_asset not in self._retired
        }
        if not orphans:
            return
        states, _ = await past.states_of(self._generation, orphans, self._known)
        lineages = await self._generation.structures.lineages(
            writer.structures for writer in orphans.values()
        )
        for dataset, writer in sorted(orphans.items()):
            key = lineage_key(writer.structures)
            orphan_outputs = self._attached.setdefault(
                key, FollowedLineage(lineages[key], False, {})
            ).orphan_outputs
            if orphan_outputs is not None and dataset in states:
                orphan_outputs[dataset] = states[dataset].is_deleted

    async def _asserted(self, links: list[RelationState]) -> list[RelationState]:
        window = past.asked_about(self._period)
        # A `feeds` may have been asserted by column lineage long before a rename made it permanent.
        sure = {r.key for r in links if r.type != "feeds" and window.holds(time_of(r.first))}
        unsure = [link for link in links if link.key not in sure]
        if unsure:
            candidates = await self._generation.structures.naming({link.target for link in unsure})
            present = await self._generation.history.earliest(candidates, window)
            for structure in (await self._generation.structures.load(present)).values():
                sure.update(key for key, edge in structure.edges.items() if edge.is_permanent)
        return [link for link in links if link.key in sure]

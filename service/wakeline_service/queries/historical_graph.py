"""Where a walk gets the run lineages and links around its frontier, in a fixed number of queries a step."""

from collections.abc import Iterable

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.rules.writers import last_writers
from wakeline_lineage.walk.source import FollowedLineage, Neighbours
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_schemas.times import time_of
from wakeline_service.queries import past, past_runs
from wakeline_service.queries.long_runs import LongRuns
from wakeline_store.graph.generation import Generation


class HistoricalGraph:
    """Any other time or scope, from the runs of the jobs that the walk meets."""

    highest_limit = 2**31 - 1

    def __init__(
        self, generation: Generation, retired: set[Key], period: Period, *, shows_jobs: bool
    ) -> None:
        self._generation = generation
        self._retired = retired
        self._period = period
        self._shows_jobs = shows_jobs
        self._known = past.known_by(period)
        self._runs: dict[Key, list[Run]] = {}
        self._lineages: dict[Key, RunLineage] = {}
        self._long_runs = LongRuns(generation, self._known.end)
        self._followed: dict[Key, dict[Key, FollowedLineage]] = {}
        self._attached: dict[Key, FollowedLineage] = {}
        self._decided: set[Key] = set()

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int, *, links_only: bool = False
    ) -> Neighbours:
        writing, reading, links, is_cut = await self._generation.ever_around(
            into, out_of, limit, self._known.end
        )
        main_assets = writing | reading
        is_cut |= await self._load(main_assets, into, out_of, limit)
        lineages = [
            followed for main_asset in sorted(main_assets) for followed in self._followed[main_asset].values()
        ]
        if self._period.wants_current and not self._period.has_window and not links_only:
            is_cut |= await self._attach(into, set(out_of), reading, limit)
            lineages += self._attached.values()
        if links_only and is_cut:  # the lineages only tell which edges are current
            return Neighbours(
                lineages, await self._asserted(await self._generation.relations.aliases([*into, *out_of]))
            )
        return Neighbours(lineages, await self._asserted(links), is_cut)

    async def _load(self, main_assets: set[Key], into: list[Key], out_of: list[Key], limit: int) -> bool:
        """True if the limit cut a long run short."""
        if unseen := list(main_assets - self._runs.keys()):
            await self._load_runs(unseen)
        long_runs = [run for key in main_assets for run in self._runs[key] if run.is_long]
        is_cut, is_cut_beyond = await self._long_runs.load_at(
            [run.key for run in long_runs], into, out_of, limit
        )
        # A walk that shows jobs comes to a followed run's other side in a step of its own.
        comes_back = self._shows_jobs and all(run.key in self._followed[run.main_asset] for run in long_runs)
        return is_cut or (is_cut_beyond and not comes_back)

    async def _load_runs(self, main_assets: list[Key]) -> None:
        generation, period = self._generation, self._period
        shown = runs = await past_runs.runs_within(
            generation, main_assets, self._known, whole=period.has_window
        )
        if period.has_window:
            shown = await past_runs.runs_within(generation, main_assets, past.asked_about(period), whole=True)
        self._lineages |= await past_runs.lineages_of(generation, [*runs, *shown])
        self._lineages |= {run.key: self._long_runs.lineages[run.key] for run in runs if run.is_long}
        for main_asset in main_assets:
            self._runs[main_asset], self._followed[main_asset] = [], {}
        for run in runs:
            self._runs[run.main_asset].append(run)
        current = _by_lineage(past_runs.current_among(runs, self._retired))
        current_structures = {key for run in current.values() for key in run.data_flow}
        for key, run in _by_lineage(shown).items():
            # A window may show only a part of a current run.
            is_current = key in current or (
                period.has_window and current_structures.issuperset(run.data_flow)
            )
            if is_current or period.has_window or not period.wants_current:
                self._followed[run.main_asset][key] = FollowedLineage(self._lineages[key], is_current)
        if period.has_window and period.wants_current:
            # An edge that is current may have been asserted in the window by a run that is not.
            in_window = {key: list(self._followed[key].values()) for key in main_assets}
            self._followed |= {key: {} for key in main_assets}
            for key, run in current.items():
                self._followed[run.main_asset][key] = FollowedLineage(
                    self._lineages[key], True, in_window=in_window[run.main_asset]
                )

    async def _attach(self, into: list[Key], out_of: set[Key], reading: set[Key], limit: int) -> bool:
        """Find which of the datasets in reach had no current writer, and who wrote them last. True if cut."""
        readers = [
            self._lineages[key] for main_asset in reading for key in _by_lineage(self._runs[main_asset])
        ]
        datasets = (
            set(into).union(*(each.written for each in readers if not out_of.isdisjoint(each.out_of)))
            - self._decided
        )
        datasets -= self._currently_written(reading)
        if not datasets:
            return False
        limit += 2 * len(datasets)
        main_assets, _, _, is_cut = await self._generation.ever_around(
            list(datasets), [], limit, self._known.end
        )
        if is_cut:
            return True
        if is_cut := await self._load(main_assets, list(datasets), [], limit):
            return True
        self._decided |= datasets
        writers = last_writers((run for key in main_assets for run in self._runs[key]), self._lineages)
        orphans = {
            key: writers[key]
            for key in datasets - self._currently_written(main_assets)
            if key in writers and writers[key].main_asset not in self._retired
        }
        states, _ = await past.states_at(self._generation, orphans, (), self._known) if orphans else ({}, {})
        for dataset, state in sorted(states.items()):
            key = orphans[dataset].lineage or b""
            outputs = self._attached.setdefault(
                key, FollowedLineage(self._lineages[key], False, {})
            ).orphan_outputs
            assert outputs is not None
            outputs[dataset] = state.is_deleted
        return False

    def _currently_written(self, main_assets: set[Key]) -> set[Key]:
        return set().union(
            *(each.lineage.written for key in main_assets for each in self._followed[key].values())
        )

    async def _asserted(self, links: list[RelationState]) -> list[RelationState]:
        window = past.asked_about(self._period)
        # A `feeds` may have been asserted by column lineage long before a rename made it permanent.
        sure = {r.key for r in links if r.type != "feeds" and window.holds(time_of(r.first))}
        if unsure := [link.key for link in links if link.key not in sure]:
            present = await self._generation.history.earliest(
                await self._generation.structures.naming(unsure), window
            )
            for structure in (await self._generation.structures.load(present)).values():
                sure.update(key for key, edge in structure.edges.items() if edge.is_permanent)
        return [link for link in links if link.key in sure]


def _by_lineage(runs: Iterable[Run]) -> dict[Key, Run]:
    return dict(sorted({key: run for run in runs if (key := run.lineage)}.items()))

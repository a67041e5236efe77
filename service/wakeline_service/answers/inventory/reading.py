"""What one request has read so far."""

from collections.abc import Collection, Iterable, Set

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.levels import Levels
from wakeline_schemas.ids import Key
from wakeline_service.answers.inventory.facets import FacetReader
from wakeline_service.answers.last_writers import Read, last_writers
from wakeline_service.queries.current_graph import CurrentGraph, retired_assets
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.same_names import names_of
from wakeline_store.graph.generation import Generation

MOST_ROWS = 50_000  # of run lineages, in one step of a walk
MOST_ANCESTORS = 20


class Reading:
    def __init__(self, generation: Generation, cache: CacheView, only_facets: Set[str] | None) -> None:
        self.generation = generation
        self.facets = FacetReader(generation, only_facets)
        self.is_cut = False  # a limit left something out
        self.names: dict[Key, dict[Key, AssetState]] = {}  # of the same data, as summaries
        self._cache = cache
        self._symlinks: set[Key] = set()

    async def current_graph(self) -> tuple[CurrentGraph, set[Key]]:
        """With the retired assets, which a walk must not enter."""
        retired = await retired_assets(self.generation, self._cache)
        return CurrentGraph(self.generation, retired, MOST_ROWS, self._cache, shows_jobs=True), retired

    async def learn_names(self, datasets: Iterable[Key]) -> None:
        """One that was erased meanwhile stays unknown."""
        if unknown := set(datasets) - self.names.keys():
            states = await self.generation.assets.summaries(unknown)
            self.names |= (found := await names_of(self.generation, states.values()))
            if several := [key for key, names in found.items() if len(names) > 1]:
                self._symlinks.update(
                    link.target for link in await self.generation.relations.aliases(several)
                )

    def primary(self, dataset: Key, preferred: Key | None = None) -> AssetState:
        """The name that stands for its data: not one that a `symlinks` facet gave, and else the oldest."""
        return min(
            self.names[dataset].values(),
            key=lambda each: (
                each.is_retired,
                each.key in self._symlinks,
                each.key != preferred,
                each.first,
                each.key,
            ),
        )

    async def writers(self, asked: Collection[Read], *, or_latest: bool = False) -> dict[Read, Key | None]:
        await self.learn_names(key for key, _ in asked)
        known = {each for each in asked if each[0] in self.names}
        found, is_cut = await last_writers(self.generation, known, self.names, or_latest=or_latest)
        self.is_cut |= is_cut
        return found

    async def current_writers(self, datasets: Iterable[Key]) -> dict[Key, Key | None]:
        found = await self.writers({(key, None) for key in datasets}, or_latest=True)
        return {key: run for (key, _), run in found.items()}

    async def lines_of_descent(self, jobs: Iterable[Key]) -> dict[Key, list[AssetState]]:
        """For each job, summaries from its root down to itself, by the parent that each gained last."""
        wanted, parents = set(jobs), dict[Key, Key]()
        for level in (levels := Levels(wanted, MOST_ANCESTORS)):
            parents |= (found := await self.generation.relations.newest_parents(list(level), None, set()))
            levels.go_to(found.values())
        states = await self.generation.assets.summaries(levels.seen) if wanted else {}

        def line(job: Key) -> list[AssetState]:
            keys = [job]
            while len(keys) <= MOST_ANCESTORS and (up := parents.get(keys[-1], job)) not in keys:
                keys.append(up)
            return [states[key] for key in reversed(keys) if key in states]

        return {job: line(job) for job in wanted if job in states}

"""What one fold has loaded, and how new occurrences enter it."""

from collections.abc import Iterable

from wakeline_lineage.changes.announcing import Cause, RunResult
from wakeline_lineage.rules.occurrence import Occurrence, SeenRange
from wakeline_lineage.rules.run import absorb_into_runs
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.rules.state import absorb_structure
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.table import Table
from wakeline_store.mongo.transaction import Transaction
from wakeline_store.slicing import in_slices


class FoldBatch:
    def __init__(self, generation: Generation, transaction: Transaction) -> None:
        self.generation = generation
        self.transaction = transaction
        self.runs = Table(generation.runs, transaction)
        self.assets = Table(generation.assets, transaction)
        self.relations = Table(generation.relations, transaction)
        self.lineages = Table(generation.lineages, transaction)
        self.structures: dict[Key, EventStructure] = {}
        self._lineages: dict[Key, RunLineage] = {}
        # Each touched run with its main asset. One that is missing from `runs` is gone.
        self.touched: dict[Key, Key] = {}
        # For the change log: each structure's latest occurrence, and the runs that ended, with their jobs.
        self.latest_occurrences: dict[Key, Occurrence] = {}
        self.results: list[tuple[Key, RunResult]] = []
        # After a removal: the assets that its events named, and those of them that nothing names now.
        self.repaired: set[Key] = set()
        self.gone: set[Key] = set()

    async def absorb(self, occurrences: list[Occurrence]) -> None:
        """The part of a fold that only ever grows: times, facets, and the runs, which it saves."""
        await self.load_structures({occurrence.structure for occurrence in occurrences})
        # A structure is missing only if a removal ran meanwhile, and then its writer repeats the batch.
        rows = [
            (s, structure, s.run_key(structure))
            for s in occurrences
            if (structure := self.structures.get(s.structure))
        ]
        await self.runs.load(run for _, _, run in rows)
        for occurrence, structure, key in rows:
            run = absorb_into_runs(self.runs.states, key, occurrence, structure)
            if run and run.run_id and run.ending:
                cause = Cause(event_of(occurrence.order), occurrence.producer)
                self.results.append(
                    (run.main_asset, RunResult(run.run_id, run.state, run.ending.time, cause))
                )
        await self.runs.save()  # the longest write, which runs beside all that follows
        self.touched = {key: run.main_asset for key, run in self.runs.states.items()}
        seen_ranges: dict[Key, SeenRange] = {}
        for occurrence, structure, key in rows:
            seen = seen_ranges.get(structure.key)
            if seen is None:
                seen = seen_ranges[structure.key] = SeenRange(occurrence.order, occurrence.order)
            seen.absorb(occurrence, key)
            if occurrence.order == seen.last:
                self.latest_occurrences[structure.key] = occurrence
        async for key, seen in in_slices(seen_ranges.items()):
            absorb_structure(self.assets.states, self.relations.states, self.structures[key], seen)

    async def lineages_of(self, structure_sets: Iterable[Iterable[Key]]) -> dict[Key, RunLineage]:
        """At least these, by lineage key. They stay out of the process's cache, which is for walks."""
        missing = (keys for keys in map(sorted, structure_sets) if lineage_key(keys) not in self._lineages)
        self._lineages |= await self.generation.structures.lineages(missing, self.structures)
        return self._lineages

    def changed_in_graph(self) -> set[Key] | None:
        """The assets and relations of which a walk may now find something else. None stands for all."""
        if any(
            asset.is_retired != self.assets.was(key, "retired") for key, asset in self.assets.states.items()
        ):
            return None
        keys = {*self.assets.states, *self.relations.states}
        for stored in (*self.lineages.states.values(), *self.lineages.all_before()):
            keys.update(stored.sources, stored.targets)
        return keys

    async def load_structures(self, keys: set[Key]) -> None:
        """Along with the assets and relations that they name."""
        structures = await self.generation.structures.load(keys)
        self.structures |= structures
        await self.assets.load(key for structure in structures.values() for key in structure.assets)
        await self.relations.load(key for structure in structures.values() for key in structure.edges)

"""What one fold has loaded, and what it has no room for."""

import math
from collections.abc import Iterable

from wakeline_lineage.changes.announcing import Cause, RunResult
from wakeline_lineage.names.spellings import standard_keys
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.outbox import Task, TaskKind
from wakeline_store.graph.table import Table
from wakeline_store.mongo.transaction import Transaction

_COST_PER_STEP = 12_000
_ROWS_PER_STEP = 2_000


class Budget:
    """What one step of a fold may do. The first item always fits, so that every fold gets further."""

    def __init__(self, amount: float) -> None:
        self._left = amount

    def take(self, cost: int) -> bool:
        if cost and self._left <= 0:
            return False
        self._left -= cost
        return True


class FoldBatch:
    def __init__(
        self, generation: Generation, transaction: Transaction, share: float = 1, tasks: Iterable[Task] = ()
    ) -> None:
        self.generation = generation
        self.transaction = transaction
        self.share = share
        self.runs = Table(generation.runs, transaction)
        self.run_structures = Table(generation.run_structures, transaction)
        self.assets = Table(generation.assets, transaction)
        self.relations = Table(generation.relations, transaction)
        self.lineages = Table(generation.lineages, transaction)
        self.structures: dict[Key, EventStructure] = {}
        # Each touched run with its main asset. One that is missing from `runs` is gone.
        self.touched: dict[Key, Key] = {}
        # The datasets whose last writer may have to be attached, or detached.
        self.to_attach: set[Key] = set()
        # Each step takes the tasks of its kind out, and puts back what it does not finish.
        self.tasks = list(tasks)
        # For the change log: the event that named each asset last, and the runs that ended, with their jobs.
        self.causes: dict[Key, Cause] = {task.job: task.cause for task in self.tasks if task.cause}
        self.results: list[tuple[Key, RunResult]] = []
        # How many more stored lineages may become current or cease to be. Those whose edges lag count too.
        self.rows_to_switch = math.ceil(share * _ROWS_PER_STEP) - sum(
            task.kind == "lineage" for task in self.tasks
        )

    def budget(self) -> Budget:
        return Budget(self.share * _COST_PER_STEP)

    def clear(self) -> None:
        """Freeing a large fold takes a while, which is better spent before the commit than after it."""
        for table in (self.runs, self.run_structures, self.assets, self.relations, self.lineages):
            table.clear()

    def take_tasks(self, kind: TaskKind) -> list[Task]:
        taken = [task for task in self.tasks if task.kind == kind]
        self.tasks = [task for task in self.tasks if task.kind != kind]
        return taken

    async def load_structures(self, keys: Iterable[Key]) -> None:
        self.structures |= await self.generation.structures.load(set(keys) - self.structures.keys())

    def lineage_of(self, structures: Iterable[Key]) -> RunLineage:
        """It stays out of the process's cache, which is for walks."""
        return RunLineage(self.structures[key] for key in structures if key in self.structures)

    def changed_in_graph(self) -> set[Key] | None:
        """The assets and relations of which a walk may now find something else. None stands for all."""
        if self.retired_or_returned():
            return None
        keys = {*self.assets.states, *self.relations.states}
        for key, asset in self.assets.states.items():
            if asset.type == "dataset" and not self.assets.existed(key):
                keys.update(standard_keys(asset.namespace, asset.name))
        for row in (
            *self.lineages.states.values(),
            *filter(None, map(self.lineages.before, self.lineages.gone())),
        ):
            keys.update(row.sources, row.targets)
        return keys

    def retired_or_returned(self) -> set[Key]:
        return {
            key
            for key, asset in self.assets.states.items()
            if asset.is_retired != self.assets.was(key, "retired")
        }

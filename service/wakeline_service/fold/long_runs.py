"""The statements of long runs: adding them, and making them follow their run."""

from itertools import islice, takewhile

from msgspec.structs import replace

from wakeline_lineage.rules.stored_lineage import StoredLineage, statements_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.graph.lineages import statements_behind
from wakeline_store.graph.outbox import Task
from wakeline_store.graph.run_structures import row_key

_ASSUMED_COST = 20  # of a structure that is yet to be loaded


async def refresh_long_runs(batch: FoldBatch) -> None:
    await _add_statements(batch, batch.take_tasks("statements"))
    tasks = {task.key: task for task in batch.take_tasks("long run")}
    for key, row in batch.lineages.states.items():
        if (
            not row.structures
            and (before := batch.lineages.before(key))
            and _matters_to_statements(before, row)
        ):
            tasks[key] = Task("long run", row.main_asset, key)
    await batch.lineages.load(tasks)
    for key, task in tasks.items():
        run = batch.lineages.states.get(key) or StoredLineage(key, task.job, b"")
        if batch.rows_to_switch > 0:
            batch.rows_to_switch -= len(
                await batch.lineages.load_matching(statements_behind(run), limit=batch.rows_to_switch)
            )
        if batch.rows_to_switch <= 0:
            batch.tasks.append(task)
    await _follow_runs(batch)


def _matters_to_statements(before: StoredLineage, run: StoredLineage) -> bool:
    """A current run's rank does not, so its heartbeats cost nothing here."""
    return before.is_current != run.is_current or (not run.is_current and before.rank != run.rank)


async def _add_statements(batch: FoldBatch, tasks: list[Task]) -> None:
    loading, budget = batch.budget(), batch.budget()
    affordable = list(
        takewhile(
            lambda task: loading.take(0 if task.structure in batch.structures else _ASSUMED_COST), tasks
        )
    )
    batch.tasks += tasks[len(affordable) :]
    await batch.load_structures(task.structure for task in affordable)
    await batch.run_structures.load(row_key(task.key, task.structure) for task in affordable)
    added: list[StoredLineage] = []
    for task in affordable:
        listed = batch.run_structures.states.get(row_key(task.key, task.structure))
        if listed and task.structure in batch.structures:  # else it was removed while the task was set aside
            statements = statements_of(task.key, batch.structures[task.structure], listed.seen.first)
            for position, row in islice(enumerate(statements), task.position, None):
                if not budget.take(1):
                    batch.tasks.append(replace(task, position=position))
                    break
                added.append(row)
    await batch.lineages.load(row.key for row in added)
    for row in added:
        known = batch.lineages.states.setdefault(row.key, row)
        # It names the first structure to make it, so that a walk at an earlier time loads none from later.
        if not known.rank or row.first < known.first:
            known.first, known.rank, known.structures = row.first, row.rank, row.structures


async def _follow_runs(batch: FoldBatch) -> None:
    statements = [(row, row.long_run) for row in batch.lineages.states.values() if row.long_run]
    await batch.lineages.load(key for _, key in statements)
    for row, key in statements:
        run = batch.lineages.states.get(key)
        row.is_current = bool(run and run.is_current and row.rank)
        if row.contested_at and (run is None or row.contested_at != run.rank):
            row.contested_at, row.checked = None, 0

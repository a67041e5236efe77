"""Makes relations and datasets follow the lineages that have changed, as far as one fold has room."""

from functools import partial

from wakeline_lineage.rules.state import RelationState
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import Budget, FoldBatch
from wakeline_service.fold.writers import check_writers
from wakeline_store.graph.outbox import Task
from wakeline_store.slicing import in_slices

_COUNTED_TYPES = ("reads", "writes")


async def follow_lineages(batch: FoldBatch) -> None:
    rows = [row for row in batch.lineages.states.values() if row.is_pending]
    budget = batch.budget()
    gaining = [row for row in rows if row.is_current and row.counted < row.size]
    await _count(batch, gaining, budget)
    # A job's losses wait for its gains, so that an edge which two lineages share never lapses in between.
    waiting = {row.main_asset for row in gaining if row.counted < row.size}
    waiting.update(task.job for task in batch.tasks if task.kind == "statements")
    await _count(
        batch,
        [row for row in rows if not row.is_current and row.counted and row.main_asset not in waiting],
        budget,
    )
    await check_writers(
        batch, [row for row in rows if row.checked < row.size and row.main_asset not in waiting], budget
    )
    batch.tasks += [Task("lineage", row.main_asset, row.key) for row in rows if row.is_pending]


async def _count(batch: FoldBatch, rows: list[StoredLineage], budget: Budget) -> None:
    """A current row counts its edges from the first on. Any other takes them back from the last."""
    loading = batch.budget()
    rows = [
        row
        for row in rows
        if row.edge or all(map(batch.structures.__contains__, row.structures)) or loading.take(row.cost)
    ]
    await batch.load_structures(key for row in rows if not row.edge for key in row.structures)
    steps: list[tuple[Key, int]] = []
    async for row in in_slices(rows):
        edges = [row.edge] if row.edge else sorted(batch.lineage_of(row.structures).edges)
        due, step = (edges[row.counted :], 1) if row.is_current else (edges[: row.counted][::-1], -1)
        taken = batch.relations.affordable(due, partial(budget.take, row.cost_per_edge))
        row.counted = row.counted + step * len(taken) if len(taken) < len(due) else row.size * row.is_current
        steps += [(key, step) for key in taken]
    await batch.relations.load(key for key, _ in steps)
    turned: list[tuple[RelationState, int]] = []
    for key, step in steps:
        if relation := batch.relations.states.get(key):
            was_current, relation.asserted_by = relation.is_current, relation.asserted_by + step
            if relation.is_current != was_current and relation.type in _COUNTED_TYPES:
                turned.append((relation, step))
    await batch.assets.load(end for relation, _ in turned for end in (relation.source, relation.target))
    for relation, step in turned:
        batch.assets.states[relation.source].downstream += step
        batch.assets.states[relation.target].upstream += step
    batch.to_attach.update(relation.target for relation, _ in turned if relation.type == "writes")

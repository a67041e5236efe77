"""Each dataset's last writer, and the lineages that keep datasets with no current writer attached."""

from collections import defaultdict
from functools import partial

from wakeline_lineage.rules.state import AssetState, Writer
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import Budget, FoldBatch
from wakeline_store.graph.lineages import long_writers


async def check_writers(batch: FoldBatch, rows: list[StoredLineage], budget: Budget) -> None:
    """These rows have a new rank. Each dataset that they write compares it with its last writer's."""
    pairs: list[tuple[StoredLineage, Key]] = []
    for row in rows:
        due = row.written[row.checked :]
        taken = batch.assets.affordable(due, partial(budget.take, row.cost_per_edge))
        row.checked = row.checked + len(taken) if len(taken) < len(due) else row.size
        pairs += [(row, key) for key in taken]
    await batch.assets.load(key for _, key in pairs)
    checked = [(row, batch.assets.states[key]) for row, key in pairs if key in batch.assets.states]
    batch.to_attach.update(dataset.key for _, dataset in checked)
    for row, dataset in checked:
        if row.long_run:
            dataset.has_long_writer = True
        elif row.rank and (dataset.writer is None or row.rank >= dataset.writer.rank):
            dataset.writer = Writer(row.rank, row.key, row.best_run)
    if demoted := [
        d for row, d in checked if d.writer and d.writer.lineage == row.key and d.writer.rank != row.rank
    ]:
        await batch.lineages.save()
        for dataset in demoted:
            dataset.writer = await batch.generation.lineages.last_writer(
                dataset.key, await batch.transaction.session()
            )


async def attach_orphans(batch: FoldBatch) -> None:
    datasets = [
        asset
        for key, asset in batch.assets.states.items()
        if key in batch.to_attach or (asset.attached_lineage and asset.drop)  # the row tells if it is deleted
    ]
    orphans = [dataset for dataset in datasets if not dataset.upstream]
    lineages = {d.key: d.writer.lineage for d in orphans if d.writer}
    lineages |= await _long_last_writers(batch, [dataset for dataset in orphans if dataset.has_long_writer])
    await batch.lineages.load([*lineages.values(), *filter(None, (d.attached_lineage for d in datasets))])
    rows = batch.lineages.states
    for dataset in datasets:
        if dataset.attached_lineage in rows:
            rows[dataset.attached_lineage].orphan_outputs.pop(dataset.key, None)
        dataset.attached_lineage = lineages.get(dataset.key)
        if dataset.attached_lineage in rows:
            rows[dataset.attached_lineage].orphan_outputs[dataset.key] = dataset.is_deleted


async def _long_last_writers(batch: FoldBatch, datasets: list[AssetState]) -> dict[Key, Key]:
    """For each of these that a long run wrote last, its statement."""
    if not datasets:
        return {}
    await batch.lineages.save()
    found = await batch.lineages.load_matching(
        long_writers([dataset.key for dataset in datasets]), hint="statements_into"
    )
    rows = batch.lineages.states
    await batch.lineages.load(rows[key].long_run or b"" for key in found)
    rivals: dict[Key, list[tuple[bytes, Key]]] = defaultdict(list)
    for key in found:
        run = rows.get(rows[key].long_run or b"")
        if run and run.rank and rows[key].rank:
            rivals[rows[key].written[0]].append((run.rank, key))
    winners = {}
    for dataset in datasets:
        own = rivals[dataset.key]
        for rank, key in own:
            # Only then does the run's next event have to come back here.
            rows[key].contested_at = rank if dataset.writer or len(own) > 1 else None
        if own and (dataset.writer is None or max(own)[0] >= dataset.writer.rank):
            winners[dataset.key] = max(own)[1]
    return winners

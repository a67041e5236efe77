"""Each dataset's last writer, and the run lineages that keep datasets with no current writer attached."""

from wakeline_lineage.rules.run_lineage import lineage_key
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.rules.writers import last_writers
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.graph.lineages import StoredLineage


async def refresh_writers(batch: FoldBatch) -> None:
    """The relations must be saved first, because a query here has to see them."""
    candidates = await last_writers(batch.lineages_of, batch.runs.states.values())
    written = {r.target for r in batch.relations.states.values() if r.type == "writes"}
    await batch.assets.load(candidates.keys() | written)
    datasets = [asset for asset in batch.assets.states.values() if asset.writer or asset.key in candidates]

    demoted = []
    for dataset in datasets:
        known = dataset.writer
        untouched = known if known and known.run not in batch.touched else None
        dataset.writer = max(filter(None, (untouched, candidates.get(dataset.key))), default=None)
        if known and (dataset.writer is None or dataset.writer.rank < known.rank):
            demoted.append(dataset)
    if demoted:
        jobs = await batch.generation.structures.main_assets_with_end(
            "targets", [dataset.key for dataset in demoted]
        )
        writers = await last_writers(
            batch.lineages_of,
            await batch.generation.runs.with_lineage(jobs, session=await batch.transaction.session()),
        )
        for dataset in demoted:
            dataset.writer = writers.get(dataset.key)

    in_play = candidates.keys() | written | batch.repaired
    await _attach(
        batch, [dataset for dataset in datasets if dataset.attached_lineage or dataset.key in in_play]
    )


async def _attach(batch: FoldBatch, datasets: list[AssetState]) -> None:
    has_writer = {r.target for r in batch.relations.states.values() if r.type == "writes" and r.is_current}
    if unsure := [dataset.key for dataset in datasets if dataset.key not in has_writer]:
        has_writer |= await batch.generation.relations.currently_written(
            unsure, await batch.transaction.session()
        )
    orphans = {d.key: d.writer for d in datasets if d.writer and d.key not in has_writer}
    await batch.lineages.load(lineage_key(writer.structures) for writer in orphans.values())
    await batch.lineages.load(dataset.attached_lineage for dataset in datasets if dataset.attached_lineage)

    all_stored = batch.lineages.states
    for dataset in datasets:
        if dataset.attached_lineage in all_stored:
            all_stored[dataset.attached_lineage].orphan_outputs.pop(dataset.key, None)
        dataset.attached_lineage = None
        if writer := orphans.get(dataset.key):
            dataset.attached_lineage = key = lineage_key(writer.structures)
            stored = all_stored.setdefault(key, StoredLineage(key, writer.main_asset, writer.structures))
            stored.orphan_outputs[dataset.key] = dataset.is_deleted

    for key in [
        key for key, stored in all_stored.items() if not stored.is_current and not stored.orphan_outputs
    ]:
        del all_stored[key]
    lineages = await batch.lineages_of(stored.structures for stored in all_stored.values())
    for key, stored in all_stored.items():
        stored.index_ends(lineages[key])

"""Each dataset's last writer, and the run lineages that keep datasets with no current writer attached."""

from collections.abc import Awaitable, Callable, Iterable

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.rules.state import AssetState, Writer
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.graph import relations
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.lineages import StoredLineage

FlowLoader = Callable[[Iterable[Iterable[Key]]], Awaitable[dict[Key, RunLineage]]]


async def last_writers(lineages_of: FlowLoader, runs: Iterable[Run]) -> dict[Key, Writer]:
    """The best of these runs for each dataset that they write."""
    best_of_lineage: dict[frozenset[Key], tuple[bytes, Run]] = {}
    for run in runs:
        if run.level:
            structures, rank = frozenset(run.structures), run.writer_rank()
            if structures not in best_of_lineage or rank > best_of_lineage[structures][0]:
                best_of_lineage[structures] = (rank, run)
    lineages = await lineages_of(best_of_lineage)
    writers: dict[Key, Writer] = {}
    for rank, run in sorted(best_of_lineage.values(), key=lambda best: best[0]):
        writer = Writer(rank, run.key, run.main_asset, sorted(run.structures))
        writers |= dict.fromkeys(lineages[lineage_key(run.structures)].written, writer)
    return writers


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
            await run_documents.with_lineage(batch.generation.runs, jobs, await batch.transaction.session()),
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
        has_writer |= await relations.currently_written(
            batch.generation.relations, unsure, await batch.transaction.session()
        )
    orphans = {d.key: d.writer for d in datasets if d.writer and d.key not in has_writer}
    await batch.lineages.load(lineage_key(writer.structures) for writer in orphans.values())
    await batch.lineages.load(dataset.attached_lineage for dataset in datasets if dataset.attached_lineage)

    stored_lineages = batch.lineages.states
    for dataset in datasets:
        if dataset.attached_lineage in stored_lineages:
            stored_lineages[dataset.attached_lineage].orphan_outputs.pop(dataset.key, None)
        dataset.attached_lineage = None
        if writer := orphans.get(dataset.key):
            dataset.attached_lineage = key = lineage_key(writer.structures)
            stored_lineage = stored_lineages.setdefault(
                key, StoredLineage(key, writer.main_asset, writer.structures)
            )
            stored_lineage.orphan_outputs[dataset.key] = dataset.is_deleted

    for key in [
        key
        for key, stored_lineage in stored_lineages.items()
        if not stored_lineage.is_current and not stored_lineage.orphan_outputs
    ]:
        del stored_lineages[key]
    lineages = await batch.lineages_of(
        stored_lineage.structures for stored_lineage in stored_lineages.values()
    )
    for key, stored_lineage in stored_lineages.items():
        stored_lineage.index_ends(lineages[key])

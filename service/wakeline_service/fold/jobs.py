"""Each job's latest run and baseline, which a late event can take back."""

from operator import attrgetter

from wakeline_lineage.rules.current import baselines_of
from wakeline_lineage.rules.run import Run
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch

_LAST = attrgetter("last")


async def refresh_jobs(batch: FoldBatch) -> None:
    """The runs must be saved first, because the queries here have to see them."""
    touched: dict[Key, list[Run]] = {key: [] for key in batch.touched.values() if key in batch.assets.states}
    for run in batch.runs.states.values():
        touched.get(run.main_asset, []).append(run)
    await _refresh_latest_runs(batch, touched)
    await _refresh_baselines(batch, touched)


async def _refresh_latest_runs(batch: FoldBatch, touched: dict[Key, list[Run]]) -> None:
    lost = []
    for main_asset, runs in touched.items():
        job = batch.assets.states[main_asset]
        known = job.latest_run
        untouched = [known] if known and known.run not in batch.touched else []
        latest = max((run for run in runs if run.run_id is not None), key=_LAST, default=None)
        job.latest_run = max(filter(None, (*untouched, latest.summary() if latest else None)), default=None)
        if known and (job.latest_run is None or job.latest_run.last < known.last):
            lost.append(main_asset)
    if lost:
        for run in await batch.generation.runs.latest_of_each(
            lost, session=await batch.transaction.session()
        ):
            batch.assets.states[run.main_asset].latest_run = run.summary()


async def _refresh_baselines(batch: FoldBatch, touched: dict[Key, list[Run]]) -> None:
    demoted, best = [], baselines_of(run for runs in touched.values() for run in runs)
    for key in touched:
        main_asset = batch.assets.states[key]
        known = main_asset.baseline
        untouched = known if known and known.run not in batch.touched else None
        main_asset.baseline = max(filter(None, (untouched, best.get(key))), default=None)
        if known and (main_asset.baseline is None or main_asset.baseline.rank < known.rank):
            demoted.append(key)
    if demoted:
        best = baselines_of(
            await batch.generation.runs.best_baselines(demoted, await batch.transaction.session())
        )
        for key in demoted:
            batch.assets.states[key].baseline = best.get(key)

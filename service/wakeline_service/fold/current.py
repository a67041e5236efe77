"""The part of a fold that a late event can take back: each job's baseline, lineage and latest run."""

from collections import defaultdict
from operator import attrgetter

from wakeline_lineage.rules.current import baselines_of, conditions_under, current_runs
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.graph.lineages import StoredLineage, current_at

_LAST = attrgetter("last")


async def refresh_main_assets(batch: FoldBatch) -> None:
    """The runs must be saved first, because the queries here have to see them."""
    touched: dict[Key, list[Run]] = defaultdict(list)
    with_lineage = set()
    for key, main_asset in batch.touched.items():
        run = batch.runs.states.get(key)
        own = touched[main_asset]
        if run:
            own.append(run)
        if (run and run.level) or ((before := batch.runs.before(key)) and before.level):
            with_lineage.add(main_asset)
    assets = batch.assets.states
    with_lineage |= {
        key for key, asset in assets.items() if asset.is_retired != batch.assets.was(key, "retired")
    }
    await _refresh_latest_runs(batch, touched)
    await _refresh_baselines(batch, [assets[key] for key in with_lineage if key in assets], touched)
    await _refresh_lineages(batch, with_lineage, await _current_runs(batch, with_lineage, touched))


async def _refresh_latest_runs(batch: FoldBatch, touched: dict[Key, list[Run]]) -> None:
    lost = []
    for main_asset, runs in touched.items():
        if (job := batch.assets.states.get(main_asset)) is None:
            continue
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


async def _refresh_baselines(
    batch: FoldBatch, main_assets: list[AssetState], touched: dict[Key, list[Run]]
) -> None:
    demoted, best = [], baselines_of(run for runs in touched.values() for run in runs)
    for main_asset in main_assets:
        known = main_asset.baseline
        untouched = known if known and known.run not in batch.touched else None
        main_asset.baseline = max(filter(None, (untouched, best.get(main_asset.key))), default=None)
        if known and (main_asset.baseline is None or main_asset.baseline.rank < known.rank):
            demoted.append(main_asset.key)
    if demoted:
        # The one case that reads a job's whole history: any older run may now be the best.
        best = baselines_of(
            await batch.generation.runs.with_lineage(demoted, session=await batch.transaction.session())
        )
        for key in demoted:
            batch.assets.states[key].baseline = best.get(key)


async def _current_runs(batch: FoldBatch, main_assets: set[Key], touched: dict[Key, list[Run]]) -> list[Run]:
    baselines = {
        key: asset.baseline
        for key in main_assets
        if (asset := batch.assets.states.get(key)) and not asset.is_retired
    }
    with_history = {
        key: conditions_under(baseline) for key, baseline in baselines.items() if batch.assets.existed(key)
    }
    candidates = [run for key in baselines.keys() - with_history.keys() for run in touched.get(key, ())]
    if with_history:
        session = await batch.transaction.session()
        candidates += await batch.generation.runs.meeting(with_history, session)
    return current_runs(candidates, baselines)


async def _refresh_lineages(batch: FoldBatch, main_assets: set[Key], runs: list[Run]) -> None:
    if known := [key for key in main_assets if batch.assets.existed(key)]:
        await batch.lineages.load_matching(current_at("subject", known))
    ended = dict(batch.lineages.states)
    current = {lineage_key(run.structures): run for run in runs}
    await batch.lineages.load(key for key, run in current.items() if batch.assets.existed(run.main_asset))
    for key, run in current.items():
        batch.lineages.states.setdefault(
            key, StoredLineage(key, run.main_asset, sorted(run.structures))
        ).is_current = True
        ended.pop(key, None)
    for stored in ended.values():
        stored.is_current = False

    lineages = await batch.lineages_of(stored.structures for stored in batch.lineages.states.values())
    changed = [*ended, *(key for key in current if not batch.lineages.was(key, "current"))]
    await batch.relations.load(relation for key in changed for relation in lineages[key].edges)
    for key, stored in ended.items():
        _set_asserted(batch, lineages[key], stored.main_asset, is_asserted=False)
    for key, run in current.items():
        _set_asserted(batch, lineages[key], run.main_asset, is_asserted=True)


def _set_asserted(batch: FoldBatch, lineage: RunLineage, main_asset: Key, *, is_asserted: bool) -> None:
    for key in lineage.edges:
        if relation := batch.relations.states.get(key):
            if is_asserted:
                relation.asserted_by.add(main_asset)
            else:
                relation.asserted_by.discard(main_asset)

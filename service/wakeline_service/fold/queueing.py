"""Queues the assets whose health a fold may have changed, for a check to work it out."""

from operator import attrgetter

from wakeline_service.fold.batch import FoldBatch


async def queue_for_check(batch: FoldBatch, *, is_silent: bool) -> None:
    # What one job writes stays together, so that a check reads that job's runs once.
    rows = sorted(batch.lineages.states.values(), key=attrgetter("main_asset"))
    # A run's last event need not name what the run wrote.
    written = (key for row in rows for key in row.written)
    assets = dict.fromkeys([*written, *batch.assets.states, *batch.assets.gone()])
    # Such a run bears on datasets that neither its events nor its lineage name.
    jobs = {
        job
        for key, job in batch.touched.items()
        if (run := batch.runs.states.get(key)) is None
        or run.has_failed
        or (run.ending and (run.is_long or run.state != "COMPLETE"))
    }
    queue = batch.generation.unchecked
    await queue.add((key for key in assets if key not in jobs), batch.transaction, is_silent=is_silent)
    await queue.add(jobs, batch.transaction, is_silent=is_silent, kind="jobs")

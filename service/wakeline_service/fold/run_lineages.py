"""Keeps the row of each distinct lineage in step with the runs that have it."""

from wakeline_lineage.rules.current import group_of
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_service.fold.batch import FoldBatch


async def refresh_rows(batch: FoldBatch) -> None:
    """The runs must be saved first, because the queries here have to see them."""
    runs = [(key, run) for run in batch.runs.states.values() if (key := run.lineage)]
    earlier = [(key, run) for run in map(batch.runs.before, batch.touched) if run and (key := run.lineage)]
    await batch.lineages.load(key for key, _ in (*runs, *earlier))
    rows = batch.lineages.states
    new = {key: run for key, run in runs if key not in rows}
    await batch.load_structures(key for run in new.values() if not run.is_long for key in run.data_flow)
    for key, run in new.items():
        rows[key] = StoredLineage.of_run(run, key, batch.lineage_of(() if run.is_long else run.data_flow))
    left = [
        (rows[key], run)
        for key, run in earlier
        if key in rows and _took_back(rows[key], run, batch.runs.states.get(run.key))
    ]
    for key, run in runs:
        rows[key].include(run.first, run.last, run.writer_rank(), run.key)
    if left:
        await _read_again(batch, left)


def _took_back(row: StoredLineage, before: Run, run: Run | None) -> bool:
    """Whether the row rests on something that is no longer true of this run."""
    was_in_group = row.group == group_of(before).key
    if run is None or run.lineage != row.key:
        return was_in_group or before.key in (row.best_run, row.last_run)
    has_left_group = was_in_group and group_of(run) != group_of(before)
    return has_left_group or run.writer_rank() < before.writer_rank() or run.last < before.last


async def _read_again(batch: FoldBatch, left: list[tuple[StoredLineage, Run]]) -> None:
    runs, session = batch.generation.runs, await batch.transaction.session()
    rows = {row.key: row for row, _ in left}
    for row in rows.values():
        row.rank, row.best_run, row.last, row.last_run, row.checked = b"", b"", b"", b"", 0
    for run in await runs.top_of_lineages([*rows], "last", session) + await runs.top_of_lineages(
        [*rows], "rank", session
    ):
        rows[run.lineage or b""].include(run.first, run.last, run.writer_rank(), run.key)
    for key, group in {(row.key, group_of(run)) for row, run in left if row.group == group_of(run).key}:
        if not (rows[key].rank and await runs.has_any(rows[key].main_asset, group, key, session)):
            rows[key].group = b""

"""The steps of one fold, in their order."""

from typing import Any

from msgspec.structs import replace

from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.column_terms import changed_column_terms
from wakeline_service.fold.current import refresh_current
from wakeline_service.fold.edges import follow_lineages
from wakeline_service.fold.jobs import refresh_jobs
from wakeline_service.fold.long_runs import refresh_long_runs
from wakeline_service.fold.run_lineages import refresh_rows
from wakeline_service.fold.writers import attach_orphans
from wakeline_store.graph.assets import column_term_fields
from wakeline_store.graph.outbox import Entry


async def finish(batch: FoldBatch) -> None:
    """Work out what follows from the touched runs, which must be saved, and save the rest."""
    await refresh_jobs(batch)
    await refresh_rows(batch)
    await batch.lineages.load(task.key for task in batch.take_tasks("lineage"))
    await refresh_current(batch)
    await refresh_long_runs(batch)
    await follow_lineages(batch)
    await batch.relations.save()
    await attach_orphans(batch)
    await batch.assets.save(column_term_fields(await changed_column_terms(batch)))
    for key in [key for key, row in batch.lineages.states.items() if row.is_obsolete]:
        del batch.lineages.states[key]
    await batch.lineages.save()


def leave_tasks(batch: FoldBatch, folded: dict[Any, Entry], rest: dict[Any, Entry]) -> None:
    """A job's tasks go in `rest` where its oldest work was, so that whoever waits for that still waits."""
    places: dict[Key, Any] = {}
    for key, entry in reversed(folded.items()) if batch.tasks else ():
        structures = filter(None, (batch.structures.get(each.structure) for each in entry.occurrences))
        places |= dict.fromkeys(
            [*(each.main_asset or b"" for each in structures), *(task.job for task in entry.tasks)], key
        )
    for task in batch.tasks:
        rest[places.get(task.job, next(iter(rest)))].tasks.append(
            replace(task, cause=batch.causes.get(task.job))
        )
    batch.clear()

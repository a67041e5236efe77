"""Finds the text that only erased events held, and takes it out of the change log."""

from wakeline_lineage.changes.blanking import Blanker, texts_of
from wakeline_store.changes.log import ChangeLog
from wakeline_store.events.removals import Removal
from wakeline_store.graph.generation import Generation


async def blank_changes(changes: ChangeLog, generation: Generation, removal: Removal) -> None:
    """After the rows are gone, and before the repair deletes the structures and runs that name them."""
    structures = generation.structures
    erased = [
        asset
        for each in (await structures.load(removal.structures)).values()
        for asset in each.assets.values()
    ]
    named = {asset.key for asset in erased}
    others = await structures.load(await generation.history.earliest(await structures.naming(named)))
    kept = texts_of(asset for each in others.values() for key, asset in each.assets.items() if key in named)
    run_ids = {run.run_id for run in (await generation.runs.load(removal.runs)).values() if run.run_id}
    kept.update(occurrence.run_id or "" for occurrence in await generation.history.of_runs(run_ids))
    await changes.blank(named, set(removal.events), Blanker(texts_of(erased) | run_ids, kept))

"""Finds the text that only erased events held, and takes it out of the change log."""

from wakeline_lineage.changes.blanking import Blanker, texts_of
from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import FoldLock
from wakeline_store.graph import history
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import ALWAYS


async def blank_changes(
    lock: FoldLock, generation: Generation, erased: set[Key], structure_keys: set[Key], run_keys: set[Key]
) -> None:
    """After the rows are gone, and before the repair deletes the structures and runs that name them."""
    await lock.drain(generation)
    event_assets = [
        m
        for structure in (await generation.structures.load(structure_keys)).values()
        for m in structure.assets.values()
    ]
    named = {event_asset.key for event_asset in event_assets}
    in_use = await history.edge_events(generation, await generation.structures.naming(named), ALWAYS, 1)
    others = (await generation.structures.load(in_use)).values()
    kept = texts_of(
        event_asset for structure in others for key, event_asset in structure.assets.items() if key in named
    )
    runs = await run_documents.find(generation.runs, {"_id": {"$in": list(run_keys)}})
    run_ids = {run.run_id for run in runs if run.run_id}
    kept.update(
        occurrence.run_id or "" for occurrence in await history.occurrences_of_runs(generation, run_ids)
    )
    await lock.changes.blank(named, erased, Blanker(texts_of(event_assets) | run_ids, kept))

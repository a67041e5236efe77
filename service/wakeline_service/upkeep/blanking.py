"""Finds the text that only erased events held, and takes it out of the change log."""

from wakeline_lineage.changes.blanking import Blanker, texts_of
from wakeline_schemas.ids import Key
from wakeline_service.fold.runner import Turn
from wakeline_store.graph import history, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import ALWAYS


async def blank_changes(
    turn: Turn, generation: Generation, erased: set[Key], shape_keys: set[Key], unit_keys: set[Key]
) -> None:
    """After the rows are gone, and before the repair deletes the shapes and runs that tell what they held."""
    await turn.drain(generation)
    mentions = [
        m for shape in (await generation.shapes.load(shape_keys)).values() for m in shape.mentions.values()
    ]
    named = {mention.key for mention in mentions}
    in_use = await history.edge_events(generation, await generation.shapes.naming(named), ALWAYS, 1)
    others = (await generation.shapes.load(in_use)).values()
    kept = texts_of(mention for shape in others for key, mention in shape.mentions.items() if key in named)
    units = await runs.find(generation.runs, {"_id": {"$in": list(unit_keys)}})
    run_ids = {unit.run_id for unit in units if unit.run_id}
    kept.update(sighting.run_id or "" for sighting in await history.sightings_of_runs(generation, run_ids))
    await turn.changes.blank(named, erased, Blanker(texts_of(mentions) | run_ids, kept))

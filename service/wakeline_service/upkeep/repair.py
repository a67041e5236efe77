"""Brings one generation in line with the events that remain after some were removed."""

from msgspec.structs import replace

from wakeline_lineage.rules.occurrence import RunAction
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.runner import finish
from wakeline_service.queries import past
from wakeline_store.changes.log import ChangeLog
from wakeline_store.events.removals import Removal
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lock import FoldLock
from wakeline_store.mongo.window import ALWAYS


async def repair(lock: FoldLock, generation: Generation, changes: ChangeLog, removal: Removal) -> None:
    """Work out again, from the event rows, all that these structures and runs touched."""
    # The long reads come before the transaction, which the server allows only a minute.
    structures = await generation.structures.load(removal.structures)
    unused = structures.keys() - (await generation.history.earliest(list(structures))).keys()
    named = {key for structure in structures.values() for key in structure.assets}
    assets, relations = await past.states_of(generation, named, ALWAYS)
    old_runs = (await generation.runs.load(removal.runs)).values()
    runs = await past.runs_from_events(generation, {u.key: u.run_id for u in old_runs if u.run_id}, ALWAYS)

    async with lock.transaction() as transaction:
        batch = FoldBatch(generation, transaction)
        await batch.load_structures(set(structures))
        await batch.runs.load(run.key for run in old_runs)
        batch.runs.states = runs
        batch.touched = {run.key: run.main_asset for run in old_runs}
        await batch.assets.load(batch.touched.values())
        for key in named & batch.assets.states.keys():
            await _restate(generation, batch.assets.states[key], assets.get(key), set(removal.events))
        for key, relation in list(batch.relations.states.items()):
            if fresh := relations.get(key):
                batch.relations.states[key] = replace(fresh, asserted_by=relation.asserted_by)
            else:
                del batch.relations.states[key]
        batch.repaired = named
        batch.gone = named - assets.keys()
        await batch.runs.save()
        await finish(batch)
        session = await transaction.session()
        await changes.forget_versions(batch.gone, session)
        await generation.structures.delete(list(unused), session)


async def _restate(
    generation: Generation, asset: AssetState, fresh: AssetState | None, removed: set[Key]
) -> None:
    if fresh is None:
        return
    for field in ("first", "last", "is_retired", "drop", "facets", "owners", "tags"):
        setattr(asset, field, getattr(fresh, field))
    if any(event_of(order) in removed for order, _ in asset.writes):
        asset.writes = await _latest_writes(generation, asset.key)


async def _latest_writes(generation: Generation, dataset: Key) -> list[RunAction]:
    structures = await generation.structures.load(await generation.structures.with_end("targets", [dataset]))
    writing = [key for key, structure in structures.items() if structure.assets[dataset].is_output]
    actions: list[RunAction] = []
    async for occurrence in generation.history.successes(writing):
        run = occurrence.run_key(structures[occurrence.structure])
        if not actions or run != actions[0][1]:
            actions.append((occurrence.order, run))
        if len(actions) == 2:
            break
    return actions

"""Brings one generation in line with the events that remain after some were removed."""

from wakeline_lineage.rules.occurrence import RunAction
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.runner import FoldLock, finish
from wakeline_service.queries import past
from wakeline_store.events.rows import OCCURRENCE_FIELDS, occurrence_of_row, structure_field
from wakeline_store.graph import history
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import ALWAYS


async def repair(
    lock: FoldLock, generation: Generation, removed: set[Key], structure_keys: set[Key], run_keys: set[Key]
) -> None:
    """Work out again, from the event rows, all that these structures and runs touched."""
    await lock.drain(generation)
    # The long reads come before the transaction, which the server allows only a minute.
    structures = await generation.structures.load(structure_keys)
    unused = structures.keys() - (await history.edge_events(generation, list(structures), ALWAYS, 1)).keys()
    named = {key for structure in structures.values() for key in structure.assets}
    assets, relations = await past.states_of(generation, named, ALWAYS)
    old_runs = await run_documents.find(generation.runs, {"_id": {"$in": list(run_keys)}})
    runs = await past.runs_from_events(generation, {u.key: u.run_id for u in old_runs if u.run_id}, ALWAYS)

    async with lock.transaction() as transaction:
        batch = FoldBatch(generation, transaction)
        await batch.load_structures(set(structures))
        await batch.runs.load(run.key for run in old_runs)
        batch.runs.states = runs
        batch.touched = {run.key: run.main_asset for run in old_runs}
        await batch.assets.load(batch.touched.values())
        for key in named & batch.assets.states.keys():
            await _restate(generation, batch.assets.states[key], assets.get(key), removed)
        for key, relation in list(batch.relations.states.items()):
            if fresh := relations.get(key):
                relation.first, relation.last, relation.last_permanent = (
                    fresh.first,
                    fresh.last,
                    fresh.last_permanent,
                )
            else:
                del batch.relations.states[key]
        batch.repaired = named
        batch.gone = named - assets.keys()
        await batch.runs.save()
        await finish(batch)
        session = await transaction.session()
        await lock.changes.forget_versions(batch.gone, session)
        await generation.structures.delete(list(unused), session)


async def _restate(
    generation: Generation, asset: AssetState, fresh: AssetState | None, removed: set[Key]
) -> None:
    if fresh is None:
        return
    asset.first, asset.last, asset.is_retired, asset.drop = (
        fresh.first,
        fresh.last,
        fresh.is_retired,
        fresh.drop,
    )
    asset.facets, asset.owners, asset.tags = fresh.facets, fresh.owners, fresh.tags
    if any(event_of(order) in removed for order, _ in asset.writes):
        asset.writes = await _latest_writes(generation, asset.key)


async def _latest_writes(generation: Generation, dataset: Key) -> list[RunAction]:
    structures = await generation.structures.load(await generation.structures.with_end("targets", [dataset]))
    field = structure_field(generation.number)
    writing = [key for key, structure in structures.items() if structure.assets[dataset].is_output]
    cursor = generation.events.find(
        {field: {"$in": writing}, "eventType": {"$nin": ["FAIL", "ABORT"]}},
        [field, *OCCURRENCE_FIELDS],
        sort=[("time", -1), ("_id", -1)],
        hint=field,
        batch_size=20,
    )
    actions: list[RunAction] = []
    async for row in cursor:
        occurrence = occurrence_of_row(row, generation.number)
        run = occurrence.run_key(structures[occurrence.structure])
        if not actions or run != actions[0][1]:
            actions.append((occurrence.order, run))
        if len(actions) == 2:
            await cursor.close()
            break
    return actions

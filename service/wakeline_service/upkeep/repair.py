"""Brings one generation in line with the events that remain after some were removed."""

from wakeline_lineage.rules.occurrence import Act
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import Workspace
from wakeline_service.fold.runner import Turn, finish
from wakeline_service.queries import past
from wakeline_store.events.rows import SIGHTING_FIELDS, shape_field, sighting_of_row
from wakeline_store.graph import history, runs
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.history import ALWAYS


async def repair(
    turn: Turn, generation: Generation, removed: set[Key], shape_keys: set[Key], unit_keys: set[Key]
) -> None:
    """Work out again, from the event rows, all that these shapes and units touched."""
    await turn.drain(generation)
    # The long reads come before the transaction, which the server allows only a minute.
    shapes = await generation.shapes.load(shape_keys)
    unused = shapes.keys() - (await history.edge_events(generation, list(shapes), ALWAYS, 1)).keys()
    named = {key for shape in shapes.values() for key in shape.mentions}
    assets, relations = await past.states_of(generation, named, ALWAYS)
    old_units = await runs.find(generation.runs, {"_id": {"$in": list(unit_keys)}})
    units = await past.units_from_events(generation, {u.key: u.run_id for u in old_units if u.run_id}, ALWAYS)

    async with turn.transaction() as transaction:
        work = Workspace(generation, transaction)
        await work.load_shapes(set(shapes))
        await work.units.load(unit.key for unit in old_units)
        work.units.states = units
        work.touched = {unit.key: unit.subject for unit in old_units}
        await work.assets.load(work.touched.values())
        for key in named & work.assets.states.keys():
            await _restate(generation, work.assets.states[key], assets.get(key), removed)
        for key, relation in list(work.relations.states.items()):
            if fresh := relations.get(key):
                relation.first, relation.last, relation.last_permanent = (
                    fresh.first,
                    fresh.last,
                    fresh.last_permanent,
                )
            else:
                del work.relations.states[key]
        work.repaired = named
        work.gone = named - assets.keys()
        await work.units.save()
        await finish(work)
        session = await transaction.session()
        await turn.changes.forget_versions(work.gone, session)
        await generation.shapes.delete(list(unused), session)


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
    if any(event_of(stamp) in removed for stamp, _ in asset.writes):
        asset.writes = await _latest_writes(generation, asset.key)


async def _latest_writes(generation: Generation, dataset: Key) -> list[Act]:
    shapes = await generation.shapes.load(await generation.shapes.with_end("targets", [dataset]))
    field = shape_field(generation.number)
    writing = [key for key, shape in shapes.items() if shape.mentions[dataset].is_output]
    cursor = generation.events.find(
        {field: {"$in": writing}, "eventType": {"$nin": ["FAIL", "ABORT"]}},
        [field, *SIGHTING_FIELDS],
        sort=[("time", -1), ("_id", -1)],
        hint=field,
        batch_size=20,
    )
    acts: list[Act] = []
    async for row in cursor:
        sighting = sighting_of_row(row, generation.number)
        unit = sighting.unit_key(shapes[sighting.shape])
        if not acts or unit != acts[0][1]:
            acts.append((sighting.stamp, unit))
        if len(acts) == 2:
            await cursor.close()
            break
    return acts

"""Brings one generation in line with the events that remain after some were removed.

It goes in small transactions, each of which can be repeated, so that no event is too large to remove.
"""

import contextlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from wakeline_lineage.rules.occurrence import RunAction
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.rules.stored_lineage import StoredLineage, statements_of
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.batch import FoldBatch
from wakeline_service.fold.queueing import queue_for_check
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.fold.steps import finish
from wakeline_service.queries import past, past_runs
from wakeline_store.changes.log import ChangeLog
from wakeline_store.events.removals import Removal
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.lock import FoldLock
from wakeline_store.graph.outbox import Entry
from wakeline_store.graph.run_structures import RunStructure
from wakeline_store.mongo.window import ALWAYS

_PER_TRANSACTION = 1_000
_RESTATED = (
    *("first", "last", "is_retired", "is_temporary", "drop", "facets", "owners", "tests", "tests_cleared"),
    *("tags", "column_tags", "facet_tags", "model_tags", "model_tagged"),
    *("schema", "partial_schemas", "declared_schemas"),
)


@dataclass
class Repair:
    folds: FoldRunner
    changes: ChangeLog
    lock: FoldLock
    generation: Generation
    removal: Removal

    async def run(self) -> None:
        """Work out again, from the event rows, all that the removal's structures and runs touched."""
        generation = self.generation
        structures = await generation.structures.load(self.removal.structures)
        for keys in _parts(self.removal.runs):
            await self._restate_runs(keys)
        named = {key: asset for each in structures.values() for key, asset in each.assets.items()}
        assets, relations = await past.states_of(generation, named, ALWAYS)
        for keys in _parts({key for each in structures.values() for key in each.edges}):
            await self._restate_relations(keys, relations)
        for keys in _parts(named):
            await self._restate_assets(keys, assets)
        await generation.namespaces.recount({asset.namespace for asset in named.values()})
        await generation.structures.keep_only(structures, await generation.history.seen_ranges(structures))

    @contextlib.asynccontextmanager
    async def _batch(self) -> AsyncIterator[FoldBatch]:
        """Long reads belong before it, since the server allows a transaction only a minute."""
        async with self.lock.transaction() as transaction:
            batch = FoldBatch(self.generation, transaction)
            yield batch
            await finish(batch)
            await queue_for_check(batch, is_silent=True)
            await self.generation.outbox.replace(
                {None: Entry(tasks=batch.tasks, is_silent=True)}, await transaction.session()
            )
        await self.folds.drain(self.lock, self.generation)

    async def _restate_runs(self, keys: list[Key]) -> None:
        generation = self.generation
        old = await generation.runs.load(keys)
        unfolded = await generation.set_aside.events({run.main_asset for run in old.values()})
        run_ids = {key: run.run_id for key, run in old.items() if run.run_id}
        runs = await past_runs.runs_from_events(generation, run_ids, ALWAYS, without=unfolded)
        async with self._batch() as batch:
            await batch.runs.load(old)
            batch.runs.states, batch.touched = dict(runs), {key: run.main_asset for key, run in old.items()}
            await batch.assets.load(batch.touched.values())
            await batch.runs.save()
        long_runs = [run for run in runs.values() if run.is_long]
        await self._restate_statements(keys, long_runs)
        wanted = {
            row.key: row
            for run in long_runs
            for row in (RunStructure.of(run.key, *item) for item in run.structures.items())
        }
        for part in _parts(
            row.key for row in await generation.run_structures.of_runs(keys) if row != wanted.get(row.key)
        ):
            async with self._batch() as batch:
                await batch.run_structures.load(part)
                batch.run_structures.states = {key: wanted[key] for key in part if key in wanted}
                await batch.run_structures.save()

    async def _restate_statements(self, keys: list[Key], long_runs: list[Run]) -> None:
        wanted: dict[Key, StoredLineage] = {}
        for run in long_runs:
            structures = await self.generation.structures.load(run.data_flow)
            for key in sorted(structures, key=lambda key: run.structures[key].first, reverse=True):
                wanted |= {
                    row.key: row for row in statements_of(run.key, structures[key], run.structures[key].first)
                }
        stored = await self.generation.lineages.all_statements(keys)
        for part in _parts(
            row.key for row in stored if row.key not in wanted or row.first != wanted[row.key].first
        ):
            async with self._batch() as batch:
                await batch.lineages.load(part)
                for key, row in batch.lineages.states.items():
                    if fresh := wanted.get(key):
                        row.first, row.rank, row.structures = fresh.first, fresh.rank, fresh.structures
                    else:
                        row.rank, row.checked = b"", 0

    async def _restate_relations(self, keys: list[Key], fresh: dict[Key, RelationState]) -> None:
        async with self._batch() as batch:
            await batch.relations.load(keys)
            stored = batch.relations.states.items()
            batch.relations.states = {
                key: replace(fresh[key], asserted_by=old.asserted_by) for key, old in stored if key in fresh
            }

    async def _restate_assets(self, keys: list[Key], fresh: dict[Key, AssetState]) -> None:
        removed, stored = set(self.removal.events), await self.generation.assets.summaries(keys)
        writes = {
            key: await self._latest_writes(key)
            for key, asset in stored.items()
            if key in fresh and any(event_of(order) in removed for order, _ in asset.writes)
        }
        async with self._batch() as batch:
            await batch.assets.load(keys)
            batch.assets.states = {key: asset for key, asset in batch.assets.states.items() if key in fresh}
            for key, asset in batch.assets.states.items():
                for field in _RESTATED:
                    setattr(asset, field, getattr(fresh[key], field))
                asset.writes = writes.get(key, asset.writes)
            batch.to_attach.update(batch.assets.states)
            await self.changes.forget_versions(set(keys) - fresh.keys(), await batch.transaction.session())

    async def _latest_writes(self, dataset: Key) -> list[RunAction]:
        generation, actions = self.generation, list[RunAction]()
        structures = await generation.structures.load(await generation.structures.naming([dataset]))
        writing = [key for key, structure in structures.items() if structure.assets[dataset].is_output]
        async with contextlib.aclosing(generation.history.successes(writing)) as successes:
            async for occurrence in successes:
                run = occurrence.run_key(structures[occurrence.structure])
                if not actions or run != actions[0][1]:
                    actions.append((occurrence.order, run))
                if len(actions) == 2:
                    break
        return actions


def _parts(keys: Iterable[Key]) -> list[list[Key]]:
    ordered = sorted(keys)
    return [ordered[start : start + _PER_TRANSACTION] for start in range(0, len(ordered), _PER_TRANSACTION)]

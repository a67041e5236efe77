"""Removes old events, and old entries of the change log."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from wakeline_schemas.ids import Key
from wakeline_service.upkeep.exclusive import BusyError, OnProgress, check_lease, sole_upkeep
from wakeline_service.upkeep.prunable import Slice, choose
from wakeline_service.upkeep.removals import Remover
from wakeline_store.changes.progress import Deliveries
from wakeline_store.changes.topic import TopicPosition
from wakeline_store.events.reading import EventReader
from wakeline_store.events.removals import Removal
from wakeline_store.mongo.leases import Leases

_EVENTS_PER_REMOVAL = 10_000
_MISDATED_PER_SLICE = 2_000


@dataclass(slots=True)
class Pruned:
    examined: int = 0
    events: int = 0
    runs: int = 0
    changes: int = 0


@dataclass
class Pruner:
    leases: Leases
    events: EventReader
    remover: Remover
    deliveries: Deliveries
    topic: TopicPosition

    async def prune(self, before: int, on_progress: OnProgress, *, dry_run: bool = False) -> Pruned:
        result, changes = Pruned(), self.remover.changes
        async with sole_upkeep(self.leases) as lease:
            if (await self.remover.generations.meta.read()).building is not None:
                raise BusyError(
                    "A rebuild is unfinished. Run `wakeline rebuild`, or `wakeline rebuild --abandon`."
                )
            async for examined, chosen in self._slices(before):
                check_lease(lease)
                for start in range(0, 0 if dry_run else len(chosen.events), _EVENTS_PER_REMOVAL):
                    await self.remover.remove(
                        Removal(chosen.events[start : start + _EVENTS_PER_REMOVAL], erase=False)
                    )
                result.examined += examined
                result.events += len(chosen.events)
                result.runs += chosen.runs
                on_progress(examined)
            # The end is read first: a reader that appears meanwhile starts there or later.
            ends = (
                (await changes.head()).offset,
                await self.deliveries.slowest_offset(),
                await self.topic.held_from(),
            )
            passed_by_all = min(offset for offset in ends if offset is not None)
            result.changes = await changes.prune(before // 1_000, passed_by_all, dry_run=dry_run)
        return result

    async def _slices(self, before: int) -> AsyncIterator[tuple[int, Slice]]:
        """Oldest first, each chosen against the graph as it is by then."""
        decided: set[Key] = set()
        async for keys in self._processed_before(before):
            generation = await self.remover.folds.folded()
            yield (
                len(keys),
                await choose(generation, await generation.history.of_events(keys), before, decided),
            )
        async for keys, resolved in self.events.keys_before("failed", before):
            yield len(keys), Slice(resolved)

    async def _processed_before(self, before: int) -> AsyncIterator[list[Key]]:
        """A misdated event is as old as its receipt."""
        async for keys, _ in self.events.keys_before("processed", before):
            yield keys
        misdated = await (await self.remover.generations.active()).history.misdated_across(before)
        for start in range(0, len(misdated), _MISDATED_PER_SLICE):
            yield misdated[start : start + _MISDATED_PER_SLICE]

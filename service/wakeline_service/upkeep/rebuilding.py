"""Rebuilding and pruning. Both run beside live ingest, but never beside each other."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import partial

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import Key, event_id
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_service.ingest.writing import derive_again
from wakeline_service.upkeep import pruning
from wakeline_store.mongo.leases import Lease
from wakeline_store.store import Store
from wakeline_worker.retrying import until_stored

LEASE_SECONDS = 10
_BATCHES_PER_FOLD = 10
_EVENTS_PER_REMOVAL = 10_000

# Told how many events were just dealt with.
OnProgress = Callable[[int], None]


class BusyError(WakelineError):
    pass


@dataclass(slots=True)
class Rebuilt:
    events: int = 0
    # Processed events that today's code or limits cannot derive. They stay processed, with no lineage.
    skipped: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Pruned:
    examined: int = 0
    events: int = 0
    runs: int = 0
    changes: int = 0


@contextlib.asynccontextmanager
async def sole_upkeep(store: Store) -> AsyncIterator[Lease]:
    async with store.leases.hold("upkeep", LEASE_SECONDS) as lease:
        if lease is None:
            raise BusyError("Another rebuild or prune is running. Try again when it has finished.")
        yield lease


async def rebuild(store: Store, on_progress: OnProgress) -> Rebuilt:
    # What was processed once stays so, whatever WAKELINE_STRICT says today.
    ingestor, result = Ingestor(store, strict=False), Rebuilt()
    async with sole_upkeep(store) as lease:
        building, checkpoint = await store.generations.begin()
        batches = 0
        while passed := await until_stored(
            partial(_derive_next, store, ingestor, building, checkpoint, result)
        ):
            _check(lease)
            checkpoint, batches = passed[-1], batches + 1
            on_progress(len(passed))
            if batches % _BATCHES_PER_FOLD == 0:
                await until_stored(lambda: store.folds.catch_up(store.generation(building)))
        _check(lease)
        await until_stored(lambda: store.generations.switch(building))
        await store.generations.sweep()
    return result


async def abandon_rebuild(store: Store) -> None:
    async with sole_upkeep(store):
        await store.generations.abandon()
        await store.generations.sweep()


async def prune(store: Store, before: int, on_progress: OnProgress, *, dry_run: bool = False) -> Pruned:
    result = Pruned()
    async with sole_upkeep(store) as lease:
        if (await store.meta.read()).building is not None:
            raise BusyError(
                "A rebuild is unfinished. Run `wakeline rebuild`, or `wakeline rebuild --abandon`."
            )
        async for chosen in pruning.prunable(store, before):
            _check(lease)
            for start in range(0, 0 if dry_run else len(chosen.events), _EVENTS_PER_REMOVAL):
                await store.removals.delete(chosen.events[start : start + _EVENTS_PER_REMOVAL])
            result.examined += chosen.examined
            result.events += len(chosen.events)
            result.runs += chosen.runs
            on_progress(chosen.examined)
        result.changes = await store.changes.prune(
            before // 1_000, await _passed_by_all(store), dry_run=dry_run
        )
    return result


async def _passed_by_all(store: Store) -> int:
    # The end is read first: a reader that appears meanwhile starts there or later.
    latest = await store.changes.latest_offset()
    readers = (await store.deliveries.slowest_offset(), await store.topic.held_from())
    return min([latest, *(offset for offset in readers if offset is not None)])


async def _derive_next(
    store: Store, ingestor: Ingestor, building: int, after: Key, result: Rebuilt
) -> list[Key]:
    passed, processed = await store.generations.next_events(after)
    if not passed:
        return []
    arrivals = await ingestor.parse(
        [Message(event.raw) for event in await store.events.with_payloads(processed)]
    )
    while True:
        state = await ingestor.bring_up_to_date(arrivals)
        if state.building != building:
            raise WakelineError("Another process finished or abandoned this rebuild. See `wakeline status`.")
        if await derive_again(store, [arrival.parsed for arrival in arrivals], state):
            break
    await store.generations.save_checkpoint(building, passed[-1])
    result.events += len(arrivals)
    result.skipped += [event_id(arrival.parsed.key) for arrival in arrivals if arrival.parsed.failure]
    return passed


def _check(lease: Lease) -> None:
    if lease.is_lost:
        raise BusyError("This process was stalled, and another took over its work. Run the command again.")

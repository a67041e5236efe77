"""Brings the derived data of an older format to today's.

Formats 1 and 2 first have their events folded again in silence, which lets what they had not folded be
announced. A rebuild then derives everything by today's rules.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import structlog

from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.structure import decode_structure
from wakeline_schemas.ids import Key
from wakeline_schemas.times import event_of
from wakeline_service.fold.runner import FoldRunner
from wakeline_service.ingest.ingestor import Ingestor, Message
from wakeline_service.rebuilding import Rebuilder
from wakeline_service.upkeep.exclusive import LEASE_SECONDS, BusyError
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.conversion import Conversion
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.lock import FoldLock
from wakeline_store.mongo.compression import decompress

log = structlog.get_logger()

_EVENTS_PER_STEP = 5_000
_WAIT_SECONDS = 0.5


@dataclass
class Converter:
    conversion: Conversion
    generations: Generations
    events: EventReader
    folds: FoldRunner
    ingestor: Ingestor
    rebuilder: Rebuilder

    async def convert(self) -> None:
        """Does nothing when nothing is left to convert, and goes on where another process stopped."""
        if await self.conversion.progress() is not None:
            log.info("converting the database to the new format")
            await self.folds.with_lock(self._convert)
        while await self.conversion.is_rebuild_owed():
            with suppress(BusyError):  # an earlier rebuild's lease has yet to lapse
                async with self.rebuilder.leases.hold("conversion", LEASE_SECONDS) as lease:
                    if lease and await self.conversion.is_rebuild_owed():
                        log.info("deriving lineage again for the new format")
                        await self.rebuilder.rebuild(lambda _count: None)
                        await self.conversion.note_rebuilt()
                        return
            await asyncio.sleep(_WAIT_SECONDS)

    async def _convert(self, lock: FoldLock) -> None:
        if (progress := await self.conversion.progress()) is None:
            return
        generations = [
            self.generations.get(number) for number in (await self.generations.meta.read()).generations
        ]
        for generation in generations:
            await generation.create_indexes()
            if str(generation.number) not in progress:
                await self.conversion.clear(generation)
                await self.conversion.save_progress(generation, b"")
            await self._convert_structures(generation)
            await self._fold_again(lock, generation, progress.get(str(generation.number), b""))
            await self._convert_structures(generation)  # an old worker may have stored a last batch
        await self.conversion.finish(generations)
        await self.ingestor.writer.remover.finish_all(lock)  # a stuck fold may have held one up

    async def _convert_structures(self, generation: Generation) -> None:
        async for key, body, is_too_large in self.conversion.old_structures(generation):
            if not is_too_large:
                encoded = decompress(body)
                await generation.structures.rewrite(key, Derived(decode_structure(encoded, key), encoded, ()))
            elif derived := await self._derive_again(generation, key):
                await generation.structures.rewrite(key, derived)
            else:  # its event was never stored, and so comes again
                await generation.structures.keep_only([key], {})

    async def _derive_again(self, generation: Generation, structure: Key) -> Derived | None:
        first = await generation.history.earliest([structure])
        stored = await self.events.with_payloads([event_of(order) for order in first.values()])
        arrivals = await self.ingestor.parse([Message(each.raw) for each in stored])
        await self.ingestor.follow_naming_rules(arrivals, await self.generations.meta.read())
        return arrivals[0].parsed.derived if arrivals else None

    async def _fold_again(self, lock: FoldLock, generation: Generation, after: Key) -> None:
        # What the old format had not folded is announced afterwards, like any new event.
        waiting = await self.conversion.waiting_events(generation)
        while page := await generation.history.page(after, _EVENTS_PER_STEP):
            due = [each for each in page if event_of(each.order) not in waiting]
            structures = await generation.structures.load(each.structure for each in due)
            await generation.outbox.add(
                [(each, structures[each.structure]) for each in due if each.structure in structures],
                [],
                is_silent=True,
            )
            await self.folds.drain(lock, generation)
            after = event_of(page[-1].order)
            await self.conversion.save_progress(generation, after)

"""The write path. Every step can be repeated, so a crash anywhere costs only the repeat."""

from dataclasses import dataclass

from wakeline_lineage.changes.announcing import Rejection
from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_lineage.rules.occurrence import Occurrence, is_misdated
from wakeline_schemas.ids import Key
from wakeline_schemas.times import HOUR, order_of
from wakeline_service.upkeep.removals import Remover
from wakeline_store.clock import now
from wakeline_store.events.removals import Removal
from wakeline_store.events.rows import Arrival
from wakeline_store.events.writing import EventWriter
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations
from wakeline_store.graph.history import counted_time, structure_field
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.meta import State

# An event this near to being misdated may be so for a worker that saw it earlier, or whose clock is behind.
_DOUBT = 6 * HOUR


@dataclass
class BatchWriter:
    events: EventWriter
    generations: Generations
    remover: Remover

    async def write(self, arrivals: list[Arrival], state: State) -> bool:
        """Store a batch. False means that `state` went stale meanwhile, and the batch must be repeated."""
        first_copies: dict[Key, Arrival] = {}
        for arrival in arrivals:
            first = first_copies.setdefault(arrival.parsed.key, arrival)
            if first.parsed.failure and not arrival.parsed.failure:  # the first came by a confined topic
                first_copies[arrival.parsed.key] = arrival
        known = await self._look_up(first_copies, state)
        parsed_events = [arrival.parsed for arrival in first_copies.values()]
        rejections = [
            Rejection(key, failure.code, failure.message, arrival.origin)
            for key, arrival in first_copies.items()
            if (failure := arrival.parsed.failure) and _is_unseen(known.get(key))
        ]
        # Lineage goes first, so that a processed event always has it. The generation in use goes before
        # the one being built, so that nothing reaches the new one that the old cannot announce.
        for number in state.generations:
            await _record_lineage(self.generations.get(number), parsed_events, known, state, rejections)
        await self.events.write_outcomes(list(first_copies.values()), known, state.generations)
        return await self._confirm(parsed_events, known, state)

    async def derive_again(self, parsed_events: list[ParsedEvent], state: State) -> bool:
        """Record stored events in the generation that is being built. False means as for `write`."""
        assert state.building is not None
        known = await self.events.look_up([parsed.key for parsed in parsed_events], state.generations)
        stored = [parsed for parsed in parsed_events if parsed.key in known]
        await _record_lineage(self.generations.get(state.building), stored, known, state, [])
        await self.generations.link(stored, known, state)
        return await self._confirm(stored, known, state)

    async def _look_up(self, arrivals: dict[Key, Arrival], state: State) -> dict[Key, Document]:
        """What may be misdated is stored before its lineage, so that every attempt finds the same receipt."""
        moment = now()
        known = await self.events.look_up(list(arrivals), state.generations)
        ahead = {
            key: arrival
            for key, arrival in arrivals.items()
            if (time := arrival.parsed.header.event_time) is not None
            and is_misdated(time, moment - _DOUBT)
            and arrival.parsed.derived is not None
            and key not in known
        }
        if ahead:
            await self.events.record_receipt(list(ahead.values()), moment)
            known |= await self.events.look_up(list(ahead), state.generations)
        return known

    async def _confirm(
        self, parsed_events: list[ParsedEvent], known: dict[Key, Document], state: State
    ) -> bool:
        if (await self.generations.meta.read()).epoch != state.epoch:
            return False
        if erased := [parsed for parsed in parsed_events if _is_erased(known.get(parsed.key, {}))]:
            # An earlier attempt at this batch may have recorded them.
            removal = Removal([parsed.key for parsed in erased], erase=True)
            for parsed, derived in ((each, each.derived) for each in erased if each.derived):
                removal.structures.add(derived.structure.key)
                removal.runs.add(
                    _occurrence(parsed, derived, {}, state.generation).run_key(derived.structure)
                )
            await self.remover.remove(removal)
        return True


def _is_unseen(row: Document | None) -> bool:
    """Whether no worker has finished this event yet. The API stores a failure at once, but queues it too."""
    return row is None or row["status"] == "pending" or ("claimableAt" in row and row["status"] == "failed")


def _is_erased(row: Document) -> bool:
    return row.get("status") == "erased"


async def _record_lineage(
    generation: Generation,
    parsed_events: list[ParsedEvent],
    known: dict[Key, Document],
    state: State,
    rejections: list[Rejection],
) -> None:
    field = structure_field(generation.number)
    recorded: list[tuple[Occurrence, Derived]] = []
    for parsed in parsed_events:
        row, derived = known.get(parsed.key, {}), parsed.derived
        if derived is None or _is_erased(row):
            continue
        # An event has one structure in a generation, also when the naming rules have changed since.
        if row.get(field, derived.structure.key) == derived.structure.key:
            recorded.append((_occurrence(parsed, derived, row, generation.number), derived))
    await generation.structures.save(recorded, state.epoch)
    await generation.outbox.add(
        [(occurrence, derived.structure) for occurrence, derived in recorded], rejections
    )


def _occurrence(parsed: ParsedEvent, derived: Derived, row: Document, generation: int) -> Occurrence:
    header, parent = parsed.header, parsed.parent
    assert header.event_time is not None
    return Occurrence(
        derived.structure.key,
        order_of(counted_time(header.event_time, row, generation), parsed.key),
        header.event_type,
        header.run_id,
        parent.run_id if parent else None,
        parent.root_run_id if parent else None,
        header.producer,
    )

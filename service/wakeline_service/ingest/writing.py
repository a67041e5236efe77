"""The write path. Every step can be repeated, so a crash anywhere costs only the repeat."""

from wakeline_lineage.changes.announcing import Rejection
from wakeline_lineage.parse.deriving import Derived
from wakeline_lineage.parse.parser import Verdict
from wakeline_lineage.rules.occurrence import Sighting
from wakeline_schemas.ids import Key
from wakeline_schemas.times import stamp_of
from wakeline_store.events.rows import Arrival, shape_field
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document
from wakeline_store.mongo.meta import State
from wakeline_store.store import Store


async def ingest(store: Store, arrivals: list[Arrival], state: State) -> bool:
    """Store a batch. False means that `state` went stale meanwhile, and the batch must be repeated."""
    first_copies: dict[Key, Arrival] = {}
    for arrival in arrivals:
        first_copies.setdefault(arrival.verdict.key, arrival)
    known = await store.writer.look_up(list(first_copies), state.generations)
    verdicts = [arrival.verdict for arrival in first_copies.values()]
    rejections = [
        Rejection(key, failure.code, failure.message, arrival.origin)
        for key, arrival in first_copies.items()
        if (failure := arrival.verdict.failure) and _is_unseen(known.get(key))
    ]
    # Lineage goes first, so that a processed event always has it. The generation in use goes before
    # the one being built, so that nothing reaches the new one that the old cannot announce.
    for number in state.generations:
        await _record_lineage(store.generation(number), verdicts, known, state, rejections)
    await store.writer.settle(list(first_copies.values()), known, state.generations)
    return await _confirm(store, verdicts, known, state)


async def derive_again(store: Store, verdicts: list[Verdict], state: State) -> bool:
    """Record stored events in the generation that is being built. False means as for `ingest`."""
    assert state.building is not None
    known = await store.writer.look_up([verdict.key for verdict in verdicts], state.generations)
    stored = [verdict for verdict in verdicts if verdict.key in known]
    await _record_lineage(store.generation(state.building), stored, known, state, [])
    await store.generations.link(stored, state)
    return await _confirm(store, stored, known, state)


async def _confirm(store: Store, verdicts: list[Verdict], known: dict[Key, Document], state: State) -> bool:
    if (await store.meta.read()).epoch != state.epoch:
        return False
    if erased := [verdict for verdict in verdicts if _is_erased(known.get(verdict.key, {}))]:
        traces = [(_sighting(v, v.derived), v.derived.shape) for v in erased if v.derived]
        await store.removals.erase_again(traces, [verdict.key for verdict in erased])
    return True


def _is_unseen(row: Document | None) -> bool:
    """Whether no worker has settled this event yet. The API stores a failure at once, but queues it too."""
    return row is None or ("claimableAt" in row and row["status"] in ("pending", "failed"))


def _is_erased(row: Document) -> bool:
    return row.get("status") == "erased"


async def _record_lineage(
    generation: Generation,
    verdicts: list[Verdict],
    known: dict[Key, Document],
    state: State,
    rejections: list[Rejection],
) -> None:
    field = shape_field(generation.number)
    recorded: list[tuple[Sighting, Derived]] = []
    for verdict in verdicts:
        row, derived = known.get(verdict.key, {}), verdict.derived
        if derived is None or _is_erased(row):
            continue
        # An event has one shape in a generation, also when the naming rules have changed since.
        if row.get(field, derived.shape.key) == derived.shape.key:
            recorded.append((_sighting(verdict, derived), derived))
    await generation.shapes.save((derived for _, derived in recorded), state.epoch)
    await generation.outbox.add([(sighting, derived.shape) for sighting, derived in recorded], rejections)


def _sighting(verdict: Verdict, derived: Derived) -> Sighting:
    header, parent = verdict.header, verdict.parent
    assert header.event_time is not None
    return Sighting(
        derived.shape.key,
        stamp_of(header.event_time, verdict.key),
        header.event_type,
        header.run_id,
        parent.run_id if parent else None,
        parent.root_run_id if parent else None,
        header.producer,
    )

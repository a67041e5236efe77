"""An occurrence is all that lineage needs of one event besides its structure."""

import msgspec

from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key, run_key
from wakeline_schemas.times import DAY, EventOrder, event_of

# An event, and the run it belongs to.
RunAction = tuple[EventOrder, Key]


def is_misdated(event_time: int, received: int) -> bool:
    """Such an event is ordered by its first receipt, or it would stay the latest until its date came."""
    return event_time > received + DAY


class Occurrence(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The outbox stores the fields in this order."""

    structure: Key
    order: EventOrder
    event_type: str | None
    run_id: str | None
    parent_run_id: str | None
    root_run_id: str | None
    producer: str | None = None  # for the change log

    def run_key(self, structure: EventStructure) -> Key:
        return self.run_key_under(structure.main_asset)

    def run_key_under(self, main_asset: Key | None) -> Key:
        """A JobEvent or DatasetEvent stands alone, like a run of one event."""
        return (
            run_key(main_asset, self.run_id)
            if main_asset and self.run_id is not None
            else event_of(self.order)
        )


class SeenRange(msgspec.Struct, gc=False):
    """A summary of the occurrences of one structure."""

    first: EventOrder
    last: EventOrder
    last_run: Key = b""
    successes: list[RunAction] = []

    def absorb(self, occurrence: Occurrence, run: Key) -> None:
        order, successes = occurrence.order, self.successes
        if order < self.first:
            self.first = order
        if order >= self.last:
            self.last, self.last_run = order, run
        if occurrence.event_type in ("FAIL", "ABORT"):
            return
        if successes and order > successes[0][0] and run != successes[0][1]:  # the job's next run
            self.successes = [(order, run), successes[0]]
        else:
            self.successes = latest_of_two_runs([*successes, (order, run)])


def latest_of_two_runs(actions: list[RunAction]) -> list[RunAction]:
    """Enough to tell, for any run and any time, whether another run acted later."""
    actions.sort(reverse=True)
    for action in actions:
        if action[1] != actions[0][1]:
            return [actions[0], action]
    return actions[:1]

"""A sighting is all that lineage needs of one event besides its shape."""

import msgspec

from wakeline_lineage.structure import Shape
from wakeline_schemas.ids import Key, run_key
from wakeline_schemas.times import Stamp, event_of

# An event, and the run it belongs to.
Act = tuple[Stamp, Key]


class Sighting(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The outbox stores the fields in this order."""

    shape: Key
    stamp: Stamp
    event_type: str | None
    run_id: str | None
    parent_run_id: str | None
    root_run_id: str | None
    producer: str | None = None  # for the change log

    def unit_key(self, shape: Shape) -> Key:
        """A JobEvent or DatasetEvent stands alone, like a run of one event."""
        if self.run_id is None or shape.subject is None:
            return event_of(self.stamp)
        return run_key(shape.subject, self.run_id)


class Span(msgspec.Struct, gc=False):
    """A summary of the sightings of one shape."""

    first: Stamp
    last: Stamp
    last_unit: Key = b""
    successes: list[Act] = []

    def absorb(self, sighting: Sighting, unit: Key) -> None:
        stamp, successes = sighting.stamp, self.successes
        if stamp < self.first:
            self.first = stamp
        if stamp >= self.last:
            self.last, self.last_unit = stamp, unit
        if sighting.event_type in ("FAIL", "ABORT"):
            return
        if successes and stamp > successes[0][0] and unit != successes[0][1]:  # the job's next run
            self.successes = [(stamp, unit), successes[0]]
        else:
            self.successes = latest_of_two_units([*successes, (stamp, unit)])


def latest_of_two_units(acts: list[Act]) -> list[Act]:
    """Enough to tell, for any run and any time, whether another run acted later."""
    acts.sort(reverse=True)
    for act in acts:
        if act[1] != acts[0][1]:
            return [acts[0], act]
    return acts[:1]

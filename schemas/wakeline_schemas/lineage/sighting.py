"""A sighting is all that lineage needs of one event besides its shape."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wakeline_schemas.derive.shape import Shape
from wakeline_schemas.ids import Key, run_key
from wakeline_schemas.times import Stamp, event_of

# An event, and the run it belongs to.
Act = tuple[Stamp, Key]


class Sighting(NamedTuple):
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


@dataclass(slots=True)
class Span:
    """A summary of the sightings of one shape."""

    first: Stamp
    last: Stamp
    last_unit: Key = b""
    successes: list[Act] = field(default_factory=list)

    def absorb(self, sighting: Sighting, unit: Key) -> None:
        if sighting.stamp < self.first:
            self.first = sighting.stamp
        if sighting.stamp >= self.last:
            self.last, self.last_unit = sighting.stamp, unit
        if sighting.event_type not in ("FAIL", "ABORT"):
            self.successes = latest_of_two_units([*self.successes, (sighting.stamp, unit)])


def latest_of_two_units(acts: list[Act]) -> list[Act]:
    """Enough to tell, for any run and any time, whether another run acted later."""
    acts.sort(reverse=True)
    for act in acts:
        if act[1] != acts[0][1]:
            return [acts[0], act]
    return acts[:1]

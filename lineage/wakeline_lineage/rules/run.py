"""A unit is what asserts lineage as a whole: a run, a JobEvent or a DatasetEvent."""

from collections.abc import Iterable

import msgspec

from wakeline_lineage.rules.occurrence import Sighting
from wakeline_lineage.structure import Shape, Tier
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RunState
from wakeline_schemas.times import Stamp, time_of

# At equal times the worse ending wins.
_SEVERITY: dict[str | None, int] = {"COMPLETE": 1, "ABORT": 2, "FAIL": 3}
_ENDINGS: dict[int, RunState] = {1: "COMPLETE", 2: "ABORT", 3: "FAIL"}


class Ending(msgspec.Struct, frozen=True, order=True, gc=False):
    time: int
    severity: int
    stamp: Stamp


class ParentRun(msgspec.Struct, frozen=True, order=True, gc=False):
    stamp: Stamp
    run_id: str | None
    root_run_id: str | None


class Baseline(msgspec.Struct, frozen=True, order=True, gc=False):
    """Baselines compare by rank: tier first, then time."""

    rank: bytes
    unit: Key
    began: int
    parent_run_id: str | None


class RunSummary(msgspec.Struct, frozen=True, order=True, gc=False):
    last: Stamp
    unit: Key
    run_id: str
    state: RunState
    started: int | None
    ended: int | None


class Unit(msgspec.Struct, gc=False):
    key: Key
    subject: Key
    run_id: str | None
    first: Stamp
    last: Stamp
    started: int | None = None
    is_active: bool = False
    ending: Ending | None = None
    parent: ParentRun | None = None
    streaming: tuple[Stamp, bool] | None = None
    tier: int = Tier.NOTHING
    shapes: set[Key] = msgspec.field(default_factory=set)  # only those that assert data flow
    endings_had: int = 0  # a bit for each ending that has been its state, so that each is announced once

    def absorb(self, sighting: Sighting, shape: Shape) -> None:
        stamp, event_type = sighting.stamp, sighting.event_type if self.run_id else "COMPLETE"
        if stamp > self.last:
            self.last = stamp
        elif stamp < self.first:
            self.first = stamp
        if severity := _SEVERITY.get(event_type):
            ending = Ending(time_of(stamp), severity, stamp)
            if self.ending is None or ending > self.ending:
                self.ending = ending
            self.endings_had |= 1 << self.ending.severity
        elif event_type in ("START", "RUNNING"):
            self.is_active = True
            if event_type == "START" and (self.started is None or time_of(stamp) < self.started):
                self.started = time_of(stamp)
        if (sighting.parent_run_id or sighting.root_run_id) and (
            not self.parent or stamp > self.parent.stamp
        ):
            self.parent = ParentRun(stamp, sighting.parent_run_id, sighting.root_run_id)
        if shape.is_streaming is not None and (not self.streaming or stamp > self.streaming[0]):
            self.streaming = (stamp, shape.is_streaming)
        if shape.tier:
            self.shapes.add(shape.key)
            if shape.tier > self.tier:
                # A dataset's declarations compete by time alone.
                self.tier = Tier.READS if shape.kind == "dataset" else shape.tier

    @property
    def state(self) -> RunState:
        if self.ending:
            return _ENDINGS[self.ending.severity]
        return "RUNNING" if self.is_active else "UNKNOWN"

    @property
    def parent_run_id(self) -> str | None:
        return self.parent.run_id if self.parent else None

    def as_baseline(self) -> Baseline | None:
        if not self.tier:
            return None
        if self.streaming and self.streaming[1]:
            stamp = self.first
        elif self.ending and self.state == "COMPLETE":
            stamp = self.ending.stamp
        else:
            return None
        return Baseline(bytes([self.tier]) + stamp, self.key, time_of(self.first), self.parent_run_id)

    def writer_rank(self) -> bytes:
        """Any COMPLETE run outranks the others as a dataset's last writer."""
        if self.ending and self.state == "COMPLETE":
            return b"\1" + self.ending.stamp
        return b"\0" + self.last

    def summary(self) -> RunSummary | None:
        if self.run_id is None:
            return None
        ended = self.ending.time if self.ending else None
        return RunSummary(self.last, self.key, self.run_id, self.state, self.started, ended)


def absorb_into_units(units: dict[Key, Unit], key: Key, sighting: Sighting, shape: Shape) -> Unit | None:
    """Returns the unit if this gave it an ending that it never had."""
    if shape.subject is None or (sighting.run_id is None and not shape.tier):
        return None
    unit = units.get(key)
    if unit is None:
        unit = units[key] = Unit(key, shape.subject, sighting.run_id, sighting.stamp, sighting.stamp)
    endings_had = unit.endings_had
    unit.absorb(sighting, shape)
    return None if unit.endings_had == endings_had else unit


def best_baseline(units: Iterable[Unit]) -> Baseline | None:
    return max(filter(None, map(Unit.as_baseline, units)), default=None)


def is_current(unit: Unit, baseline: Baseline | None) -> bool:
    return (
        baseline is None
        or unit.key == baseline.unit
        or time_of(unit.last) > baseline.began
        or (baseline.parent_run_id is not None and unit.parent_run_id == baseline.parent_run_id)
    )

"""The state of a run. A JobEvent or DatasetEvent that declares lineage counts as a run of one event."""

from zlib import crc32

import msgspec

from wakeline_lineage.building.producer import FINAL_FAIL, MAP_INDEX
from wakeline_lineage.rules.occurrence import Occurrence
from wakeline_lineage.rules.run_lineage import lineage_key
from wakeline_lineage.structure import EventStructure, LineageLevel
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import RunState
from wakeline_schemas.limits import MAX_RELATIONS_PER_EVENT
from wakeline_schemas.times import EventOrder, time_of

# At equal times the worse ending wins.
_SEVERITY: dict[str | None, int] = {"COMPLETE": 1, "ABORT": 2, "FAIL": 3}
_ENDINGS: dict[int, RunState] = {1: "COMPLETE", 2: "ABORT", 3: "FAIL"}
# A run with more is long: it would else grow with every heartbeat, and so would all that refers to it.
MOST_STRUCTURES = 16
_MOST_KINDS = 16
# The values of a structure that bear on its run's state.
_OF_RUNS = (FINAL_FAIL, MAP_INDEX, "shared")


class SeenInRun(msgspec.Struct, array_like=True, gc=False):
    """One structure within one run."""

    first: EventOrder
    last: EventOrder
    edges: int  # of data flow


class Ending(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    time: int
    severity: int
    order: EventOrder
    is_final: bool = False  # no ordinary ending replaces it, however late


class ParentRun(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    order: EventOrder
    run_id: str | None
    root_run_id: str | None


class RunSummary(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    last: EventOrder
    run: Key
    run_id: str
    state: RunState
    started: int | None
    ended: int | None


class Run(msgspec.Struct, gc=False):
    key: Key
    main_asset: Key
    run_id: str | None
    first: EventOrder
    last: EventOrder
    started: int | None = None
    is_active: bool = False
    ending: Ending | None = None
    parent: ParentRun | None = None
    streaming: tuple[EventOrder, bool] | None = None
    level: int = 0  # a LineageLevel
    endings_had: int = 0  # a bit for each ending that has been its state, so that each is announced once
    # Of a long run, only those in hand. The store keeps a row for each.
    structures: dict[Key, SeenInRun] = {}
    is_long: bool = False
    is_shared: bool = False  # unrelated programs run under its job's name
    has_failed: bool = False  # at some time, whatever came after
    map_index: int | None = None  # which of a mapped task's instances it is
    # The first and last event of each kind, which give the run's state at any earlier time.
    # None once there are too many kinds.
    kinds: dict[int, tuple[EventOrder, EventOrder]] | None = {}

    def absorb(self, occurrence: Occurrence, structure: EventStructure) -> None:
        order, event_type = occurrence.order, occurrence.event_type if self.run_id else "COMPLETE"
        if order > self.last:
            self.last = order
        elif order < self.first:
            self.first = order
        if severity := _SEVERITY.get(event_type):
            is_failure = event_type == "FAIL"
            self.has_failed |= is_failure
            ending = Ending(time_of(order), severity, order, is_failure and FINAL_FAIL in structure.values)
            if self.ending is None or (ending.is_final, ending) > (self.ending.is_final, self.ending):
                self.ending = ending
            self.endings_had |= 1 << self.ending.severity
        elif event_type in ("START", "RUNNING"):
            self.is_active = True
            if event_type == "START" and (self.started is None or time_of(order) < self.started):
                self.started = time_of(order)
        if (occurrence.parent_run_id or occurrence.root_run_id) and (
            not self.parent or order > self.parent.order
        ):
            self.parent = ParentRun(order, occurrence.parent_run_id, occurrence.root_run_id)
        if structure.is_streaming is not None and (not self.streaming or order > self.streaming[0]):
            self.streaming = (order, structure.is_streaming)
        if structure.level > self.level:
            # A dataset's declarations compete by time alone.
            self.level = int(LineageLevel.READS if structure.kind == "dataset" else structure.level)
        self.is_shared |= "shared" in structure.values
        if (index := structure.values.get(MAP_INDEX)) is not None:
            self.map_index = index if self.map_index is None else max(index, self.map_index)
        self._note(order, structure, kind_of(occurrence, structure))

    def _note(self, order: EventOrder, structure: EventStructure, kind: int) -> None:
        if seen := self.structures.get(structure.key):
            seen.first, seen.last = min(seen.first, order), max(seen.last, order)
        else:
            self.structures[structure.key] = SeenInRun(order, order, structure.data_flow_edges)
            if not self.is_long and len(self.structures) > 1:
                edges = sum(each.edges for each in self.structures.values())
                self.is_long = len(self.structures) > MOST_STRUCTURES or edges > MAX_RELATIONS_PER_EVENT
        if self.kinds is not None:
            first, last = self.kinds.get(kind, (order, order))
            self.kinds[kind] = (min(first, order), max(last, order))
            if len(self.kinds) > _MOST_KINDS:
                self.kinds = None

    @property
    def data_flow(self) -> list[Key]:
        """The structures that its lineage is made of."""
        return sorted(key for key, seen in self.structures.items() if seen.edges)

    @property
    def lineage(self) -> Key | None:
        """Runs with the same structures share it, unless they are long."""
        if not self.level:
            return None
        return self.key if self.is_long else lineage_key(self.data_flow)

    @property
    def state(self) -> RunState:
        if self.ending:
            return _ENDINGS[self.ending.severity]
        return "RUNNING" if self.is_active else "UNKNOWN"

    @property
    def parent_run_id(self) -> str | None:
        return self.parent.run_id if self.parent else None

    def writer_rank(self) -> bytes:
        """Any COMPLETE run outranks the others as a dataset's last writer."""
        if self.ending and self.state == "COMPLETE":
            return b"\1" + self.ending.order
        return b"\0" + self.last

    def summary(self) -> RunSummary | None:
        if self.run_id is None:
            return None
        ended = self.ending.time if self.ending else None
        return RunSummary(self.last, self.key, self.run_id, self.state, self.started, ended)


def kind_of(occurrence: Occurrence, structure: EventStructure) -> int:
    """Events of one kind differ only in time, as far as the state of their run goes."""
    facts = (occurrence.event_type, occurrence.parent_run_id, occurrence.root_run_id, int(structure.level))
    habits = [(name, structure.values[name]) for name in _OF_RUNS if name in structure.values]
    return crc32(ascii((*facts, structure.is_streaming, *habits)).encode())


def absorb_into_runs(
    runs: dict[Key, Run], key: Key, occurrence: Occurrence, structure: EventStructure
) -> Run | None:
    """Returns the run if this gave it an ending that it never had."""
    if structure.main_asset is None or (occurrence.run_id is None and not structure.level):
        return None
    run = runs.get(key)
    if run is None:
        run = runs[key] = Run(
            key, structure.main_asset, occurrence.run_id, occurrence.order, occurrence.order
        )
    endings_had = run.endings_had
    run.absorb(occurrence, structure)
    return None if run.endings_had == endings_had else run

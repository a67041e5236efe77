"""Whether a dataset can be trusted now, and what is wrong with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from wakeline_lineage.answers.freshness import Freshness
from wakeline_lineage.answers.retries import ended_at, has_failed
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState, DataTestResult
from wakeline_lineage.structure import LineageLevel
from wakeline_schemas.answers.causes import CauseKind
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.times import time_of

_MILD_SEVERITIES = ("warn", "warning", "info")


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong with one asset."""

    kind: CauseKind
    at: int
    run: Run | None
    message: str
    test: DataTestResult | None = None


@dataclass(slots=True)
class DatasetStatus:
    """Of one dataset under all its names."""

    names: list[AssetState]  # a table's before a path's
    last_write: Run | None = None
    last_attempt: Run | None = None
    retry: Run | None = None  # under way, while a failure stands as the last attempt
    writes: list[int] = field(default_factory=list)  # the times of the recent distinct ones, oldest first
    freshness: Freshness = field(default_factory=Freshness)
    tests: list[DataTestResult] = field(default_factory=list)  # failures first
    faults: list[Fault] = field(default_factory=list)  # of the kinds failedRun, failedTest and late

    @property
    def shown(self) -> AssetState:
        """Its first name, with the owners of all."""
        owners = dict.fromkeys(owner for each in self.names for owner in each.owners)
        return replace(self.names[0], owners=list(owners))

    @property
    def state(self) -> HealthState:
        if has_failed(self.last_attempt) or any(map(is_error, self.tests)):
            return "failed"
        if self.freshness.state == "late":
            return "late"
        return "ok" if self.last_write and not self.is_deleted else "unknown"

    @property
    def is_gone(self) -> bool:
        """Deleted, retired or temporary, so that no further write is expected."""
        return self.is_temporary or self.is_deleted or any(each.is_retired for each in self.names)

    @property
    def is_temporary(self) -> bool:
        return all(each.is_temporary for each in self.names)

    @property
    def is_deleted(self) -> bool:
        """Under one of its names, and not written since under any."""
        rewritten = self.last_write.first if self.last_write else b""
        return any(
            each.is_deleted and each.drop is not None and each.drop[0] >= rewritten for each in self.names
        )


def is_error(test: DataTestResult) -> bool:
    return not test.success and (test.severity or "").lower() not in _MILD_SEVERITIES


def latest_tests(names: Iterable[AssetState]) -> list[DataTestResult]:
    results = sorted(
        (test for asset in names for test in asset.tests), key=lambda t: (t.order, not t.success)
    )
    latest = {test.identity: test for test in results}
    return sorted(latest.values(), key=lambda test: (test.success, not is_error(test), test.identity))


def unnamed_failure(attempt: Run, runs_of_its_job: Sequence[Run]) -> Run | None:
    """The latest run that failed after the attempt, before it could name an output, in the same work."""
    later = [
        run for run in runs_of_its_job if time_of(run.last) >= ended_at(attempt) and run.key != attempt.key
    ]
    completed = [run for run in later if run.state == "COMPLETE"]

    def counts(failed: Run) -> bool:
        if None not in (failed.map_index, attempt.map_index) and failed.map_index != attempt.map_index:
            return False
        pipelines = {attempt.parent_run_id, failed.parent_run_id} - {None}
        # A job that has gone on to other outputs is no longer the dataset's writer.
        return not any(
            run.level == LineageLevel.WRITES and run.parent_run_id not in pipelines for run in completed
        )

    failures = (run for run in later if has_failed(run) and run.level < LineageLevel.WRITES)
    return max(filter(counts, failures), key=lambda run: run.last, default=None)

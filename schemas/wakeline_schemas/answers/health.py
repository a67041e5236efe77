"""Can this dataset be trusted now? Is this job getting slower?"""

from typing import Literal

from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, AnswerRun, Caveat, NameFilter
from wakeline_schemas.kinds import RunState
from wakeline_schemas.queries import Moment

HealthState = Literal["ok", "late", "failed", "unknown"]
FreshnessState = Literal["fresh", "late", "unknown"]
Trend = Literal["slower", "faster", "steady", "unknown"]


class HealthQuery(NameFilter, Moment):
    """`asOf` also stands for "now"."""


class FreshnessRecord(TypedDict):
    state: FreshnessState
    expectedEverySeconds: int | None
    dueAt: str | None


class DataTestRecord(TypedDict):
    name: str | None
    column: str | None
    success: bool
    severity: str | None
    at: str
    run: AnswerRun | None


class RowCount(TypedDict):
    at: str
    rowCount: int


class DatasetHealth(TypedDict):
    """`tests` has the failures first, and `rows` the newest."""

    asset: AnswerAsset
    state: HealthState
    lastWrite: AnswerRun | None
    lastAttempt: AnswerRun | None
    freshness: FreshnessRecord
    tests: list[DataTestRecord]
    rows: list[RowCount]
    caveats: list[Caveat]


class DurationRecord(TypedDict):
    lastMs: int | None
    medianMs: int | None
    p95Ms: int | None
    trend: Trend


class RecentRun(TypedDict):
    id: str
    at: str
    state: RunState
    durationMs: int | None
    failedChildren: int


class JobHealth(TypedDict):
    """`runs` and `failed` count the runs in `recent`, which has the newest first."""

    asset: AnswerAsset
    state: HealthState
    latestRun: AnswerRun | None
    runs: int
    failed: int
    duration: DurationRecord
    recent: list[RecentRun]
    caveats: list[Caveat]

"""The question and the reply of `/stats`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.queries import Query, integer_from
from wakeline_schemas.records import RebuildReport
from wakeline_schemas.times import SECOND, format_time

MAX_HOURS = 720
REPORT_SECONDS = 2
# A worker or a position that is not reported for this long says nothing about the present.
FRESH_SECONDS = 15
# Work waits a few seconds for its fold even when all is well.
BEHIND_SECONDS = 60
# Stands where an asset's id would, for work that belongs to no job.
NO_JOB = "none"


class StatsQuery(Query):
    hours: Annotated[int, integer_from(1, MAX_HOURS)] = Field(24, description="The length of `hourly`.")


class StatusCounts(TypedDict):
    processed: int
    failed: int
    pending: int


class Hour(StatusCounts):
    hour: str


class Rate(TypedDict):
    seconds: int
    processed: int
    failed: int
    perSecond: float


class PartitionLag(TypedDict):
    topic: str
    partition: int
    startOffset: int
    endOffset: int
    committedOffset: int | None
    lag: int | None
    lastKnownLag: int
    measuredAt: str
    ageSeconds: float


class Lag(TypedDict):
    total: int | None
    partitions: list[PartitionLag]


class Loss(TypedDict):
    topic: str
    partition: int
    firstOffset: int
    lastOffset: int
    noticedAt: str


class LostOffsets(TypedDict):
    total: int
    ranges: list[Loss]


class WorkerRecord(TypedDict):
    host: str
    pid: int
    readsKafka: bool
    startedAt: str
    seenAt: str


class NamespaceHeard(TypedDict):
    namespace: str
    lastHeardAt: str | None
    lastEventTime: str


class SetAsideJob(TypedDict):
    id: str
    namespace: str | None
    name: str | None
    events: int
    sampleIds: list[str]
    reason: str
    since: str


class SetAsideReport(TypedDict):
    total: int
    jobs: list[SetAsideJob]


class SetAsideRetried(TypedDict):
    retried: int
    failedAgain: int
    setAside: SetAsideReport


class SetAsideErased(TypedDict):
    erased: int
    failedAgain: int
    setAside: SetAsideReport


class Stats(TypedDict):
    time: str
    totals: StatusCounts
    unresolvedFailures: int
    hourly: list[Hour]
    hourlyCountedAt: str
    rates: list[Rate]
    lag: Lag
    lostOffsets: LostOffsets
    nullRecords: int
    workers: list[WorkerRecord]
    outboxEntries: int
    outboxAgeSeconds: int
    unfinishedRemovals: int
    setAside: SetAsideReport
    namespaces: list[NamespaceHeard]
    namespacesTruncated: bool
    maintenance: RebuildReport


@dataclass(frozen=True, slots=True)
class Position:
    """Where the consumer group stood in one partition."""

    topic: str
    partition: int
    start: int
    end: int
    committed: int | None
    measured_at: int

    @property
    def lag(self) -> int:
        # A worker starts over from an offset that is not in the log, on whichever side.
        if self.committed is None or not self.start <= self.committed <= self.end:
            return self.end - self.start
        return self.end - self.committed


def lag_of(positions: list[Position], moment: int) -> Lag:
    """What is not freshly measured is null, so that it cannot be taken for zero."""
    partitions = []
    for position in sorted(positions, key=lambda each: (each.topic, each.partition)):
        age = max(0, moment - position.measured_at) / SECOND
        partitions.append(
            PartitionLag(
                topic=position.topic,
                partition=position.partition,
                startOffset=position.start,
                endOffset=position.end,
                committedOffset=position.committed,
                lag=position.lag if age <= FRESH_SECONDS else None,
                lastKnownLag=position.lag,
                measuredAt=format_time(position.measured_at),
                ageSeconds=round(age, 1),
            )
        )
    is_known = partitions and all(each["lag"] is not None for each in partitions)
    return Lag(total=sum(each.lag for each in positions) if is_known else None, partitions=partitions)

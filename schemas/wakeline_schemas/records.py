"""The types of the API's replies. `/openapi.json` is generated from them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from wakeline_schemas.kinds import AssetType, RelationType, RunState
from wakeline_schemas.openlineage import EventType
from wakeline_schemas.problems import ErrorCode
from wakeline_schemas.queries import EventStatus


class ProblemRecord(TypedDict):
    path: str
    message: str


class Candidate(TypedDict):
    id: str
    type: AssetType
    namespace: str
    name: str


class ErrorReply(TypedDict):
    statusCode: int
    code: str
    error: str
    message: str
    validationErrors: NotRequired[list[ProblemRecord]]
    # For a name: the assets that have it (400), or those with the nearest names (404).
    candidates: NotRequired[list[Candidate]]
    # On an event that was stored as failed.
    id: NotRequired[str]
    status: NotRequired[Literal["failed"]]
    errorCode: NotRequired[ErrorCode]


class Page(TypedDict):
    total: int
    offset: int
    limit: int


class Health(TypedDict):
    status: Literal["ok", "unavailable"]
    checks: NotRequired[dict[str, str]]


class EventError(TypedDict):
    code: ErrorCode
    message: str
    validationErrors: list[ProblemRecord]


class Origin(TypedDict):
    topic: str
    partition: int
    offset: int


class Dismissal(TypedDict):
    at: str
    by: str


class Attempt(TypedDict):
    at: str
    by: str
    result: Literal["processed", "failed"]
    replayId: str
    errorCode: NotRequired[str]
    correctedId: NotRequired[str]


class EventRecord(TypedDict):
    id: str
    eventType: EventType | None
    eventTime: str | None
    producer: str | None
    runId: str | None
    jobNamespace: str | None
    jobName: str | None
    status: EventStatus
    assetsCreated: list[str]
    relationsCreated: list[str]
    createdAt: str
    processedAt: str | None
    createdBy: str
    origin: NotRequired[Origin]
    error: NotRequired[EventError]
    resolved: NotRequired[bool]
    resolvedBy: NotRequired[str]
    replayOf: NotRequired[str]
    dismissed: NotRequired[Dismissal]
    attempts: NotRequired[list[Attempt]]
    warnings: NotRequired[list[ProblemRecord]]


class EventDetail(EventRecord):
    payload: NotRequired[Any]  # left out for the scope `browse`


class EventPage(TypedDict):
    total: int | None
    offset: int
    limit: int
    nextCursor: str | None
    events: list[EventRecord]


class EventFeed(TypedDict):
    events: list[EventRecord]
    next: str


class EventStatuses(TypedDict):
    statuses: dict[str, str]


class Accepted(TypedDict):
    id: str
    status: EventStatus


class BatchSummary(TypedDict):
    received: int
    successful: int
    failed: int
    retriable: int
    non_retriable: int


class BatchFailure(TypedDict):
    index: int
    reason: str
    retriable: bool
    id: str


class BatchReply(TypedDict):
    status: Literal["success", "partial_success"]
    summary: BatchSummary
    failed_events: list[BatchFailure]


class AssetRecord(TypedDict):
    id: str
    type: AssetType
    namespace: str
    name: str
    deleted: bool
    retired: bool
    temporary: NotRequired[bool]
    firstSeen: str
    lastSeen: str


class Owner(TypedDict):
    name: str
    type: str | None


class Tag(TypedDict):
    key: str
    value: str | None


class ColumnRecord(TypedDict):
    name: str
    type: str | None
    description: str | None
    tags: NotRequired[list[Tag]]


class DataTest(TypedDict):
    name: str | None
    assertion: str | None
    column: str | None
    success: bool
    severity: str | None
    at: str


class LatestRun(TypedDict):
    id: str
    runId: str
    state: RunState
    startedAt: str | None
    endedAt: str | None
    durationMs: int | None
    failedChildren: int
    abandoned: bool


class AssetDetail(AssetRecord):
    columns: list[ColumnRecord]
    facets: dict[str, Any]
    aliases: list[AssetRecord]
    owners: list[Owner]
    tags: list[Tag]
    tests: NotRequired[list[DataTest]]
    latestRun: NotRequired[LatestRun | None]


class AssetPage(Page):
    assets: list[AssetRecord]


Retyped = TypedDict("Retyped", {"name": str, "from": str | None, "to": str | None})


class SchemaRecord(TypedDict):
    columns: list[ColumnRecord]
    firstSeen: str
    lastSeen: str
    added: list[str]
    removed: list[str]
    retyped: list[Retyped]


class SchemaPage(Page):
    schemas: list[SchemaRecord]


class NamespaceRecord(TypedDict):
    namespace: str
    datasets: int
    jobs: int
    lastSeen: str


class NamespacePage(Page):
    namespaces: list[NamespaceRecord]


# A transformation's description begins so when the producer did not name the mapping's source.
INFERRED_SOURCE = "Source inferred"

MappingRecord = TypedDict(
    "MappingRecord", {"from": str, "to": str | None, "transformations": list[dict[str, Any]]}
)

RelationRecord = TypedDict(
    "RelationRecord",
    {
        "id": str,
        "type": RelationType,
        "from": str,
        "to": str,
        "current": bool,
        "firstSeen": str,
        "lastSeen": str,
        "columns": NotRequired[list[MappingRecord]],
        "inferred": NotRequired[bool],
        "lastRun": NotRequired[LatestRun | None],
        "jobs": NotRequired[list[str]],
    },
)


class RelationPage(Page):
    relations: list[RelationRecord]


class RunRecord(LatestRun):
    job: str
    jobNamespace: str
    jobName: str
    parentRunId: str | None
    rootRunId: str | None


class RunDataset(TypedDict):
    id: str
    namespace: str
    name: str
    partition: NotRequired[str]
    inputFacets: NotRequired[dict[str, Any]]
    outputFacets: NotRequired[dict[str, Any]]


class RunError(TypedDict):
    message: str | None
    programmingLanguage: str | None
    stackTrace: str | None


class RunDetail(RunRecord):
    inputs: list[RunDataset]
    outputs: list[RunDataset]
    facets: dict[str, Any]
    error: RunError | None
    sql: str | None


class RunPage(Page):
    runs: list[RunRecord]


class AssetName(TypedDict):
    id: str
    namespace: str
    name: str


Gap = TypedDict("Gap", {"from": str, "to": str, "job": str | None})


class GraphAsset(AssetRecord):
    owners: list[Owner]
    latestRun: NotRequired[LatestRun | None]


class MoreNeighbours(TypedDict):
    upstream: bool | None
    downstream: bool | None


class GraphNode(GraphAsset):
    names: NotRequired[list[AssetName]]
    depth: int
    tracedColumns: NotRequired[list[str]]
    more: NotRequired[MoreNeighbours]
    root: NotRequired[str]


class UntracedReader(TypedDict):
    dataset: str
    job: str


class Graph(TypedDict):
    nodes: list[GraphNode]
    edges: list[RelationRecord]
    truncated: bool
    gaps: NotRequired[list[Gap]]
    readers: NotRequired[list[UntracedReader]]
    related: NotRequired[list[GraphAsset]]


class RebuildReport(TypedDict):
    generation: int
    rebuilding: bool
    rebuildDue: bool


class Spelling(TypedDict):
    type: str
    namespace: str
    name: str


Respelling = TypedDict("Respelling", {"to": Spelling, "from": list[Spelling]})


Cut = TypedDict("Cut", {"from": Spelling, "through": Spelling, "to": Spelling})


class RulesPreview(TypedDict):
    """Each list holds the first 1,000."""

    counts: dict[Literal["merges", "renames", "ignored", "cuts"], int]
    merges: list[Respelling]
    renames: list[Respelling]
    ignored: list[Spelling]
    cuts: list[Cut]

"""Marquez's objects. Its Java client tells a node's kind by its keys, so none may be added."""

from typing import Any, Literal

from typing_extensions import TypedDict

RunStateName = Literal["RUNNING", "COMPLETED", "FAILED", "ABORTED"]


class MarquezRef(TypedDict):
    namespace: str
    name: str


class MarquezVersionRef(MarquezRef):
    version: str


class MarquezDatasetUse(TypedDict):
    datasetVersionId: MarquezVersionRef
    facets: dict[str, Any]


class MarquezRun(TypedDict):
    id: str
    createdAt: str
    updatedAt: str
    nominalStartTime: str | None
    nominalEndTime: str | None
    state: RunStateName
    startedAt: str | None
    endedAt: str | None
    durationMs: int | None
    args: dict[str, str]
    jobVersion: MarquezVersionRef | None
    inputDatasetVersions: list[MarquezDatasetUse]
    outputDatasetVersions: list[MarquezDatasetUse]
    facets: dict[str, Any]


class MarquezField(TypedDict):
    name: str
    type: str | None
    tags: list[str]
    description: str | None


class MarquezTransformation(TypedDict):
    transformationDescription: str | None
    transformationType: str | None


class MarquezInputField(MarquezTransformation):
    namespace: str
    dataset: str
    field: str


class MarquezColumnLineage(MarquezTransformation):
    name: str
    inputFields: list[MarquezInputField]


class MarquezDatasetBase(TypedDict):
    id: MarquezRef
    type: Literal["DB_TABLE"]
    name: str
    physicalName: str
    createdAt: str
    namespace: str
    sourceName: str
    fields: list[MarquezField]
    tags: list[str]
    description: str | None


class MarquezDatasetData(MarquezDatasetBase):
    updatedAt: str
    lastModifiedAt: None
    lastLifecycleState: str


class MarquezDataset(MarquezDatasetData):
    currentVersion: str
    columnLineage: list[MarquezColumnLineage] | None
    facets: dict[str, Any]
    deleted: bool


class MarquezDatasetVersion(MarquezDatasetBase):
    version: str
    lifecycleState: str
    currentSchemaVersion: str | None
    createdByRun: MarquezRun | None
    facets: dict[str, Any]


class MarquezJobBase(TypedDict):
    id: MarquezRef
    type: Literal["BATCH", "STREAM"]
    name: str
    simpleName: str
    parentJobName: str | None
    parentJobUuid: str | None
    createdAt: str
    updatedAt: str
    namespace: str
    inputs: list[MarquezRef]
    outputs: list[MarquezRef]
    location: str | None
    description: str | None
    latestRun: MarquezRun | None


class MarquezJobData(MarquezJobBase):
    currentRunUuid: str | None


class MarquezJob(MarquezJobBase):
    latestRuns: list[MarquezRun] | None
    currentVersion: str | None
    facets: dict[str, Any]
    labels: list[str]
    tags: list[str]


class MarquezJobVersion(TypedDict):
    id: MarquezVersionRef
    name: str
    createdAt: str
    version: str
    namespace: str
    location: str | None
    inputs: list[MarquezRef]
    outputs: list[MarquezRef]
    latestRun: MarquezRun | None


class MarquezEdge(TypedDict):
    origin: str
    destination: str


class MarquezEdges(TypedDict):
    id: str
    inEdges: list[MarquezEdge]
    outEdges: list[MarquezEdge]

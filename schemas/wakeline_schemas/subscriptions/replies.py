"""The types of the Events API's replies. `/openapi.json` is generated from them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from wakeline_schemas.changes.models import ChangeDescription, ChangeEvent
from wakeline_schemas.records import ProblemRecord
from wakeline_schemas.subscriptions import requests
from wakeline_schemas.subscriptions.model import DestinationType, Effect


class ErrorMessage(TypedDict):
    code: int
    message: str
    validationErrors: NotRequired[list[ProblemRecord]]


class PagingInfo(TypedDict):
    total: int
    before: NotRequired[str]
    after: NotRequired[str]
    offset: NotRequired[int]
    limit: NotRequired[int]


class ChangeEventPage(TypedDict):
    data: list[ChangeEvent]
    paging: PagingInfo


class SubscriptionStatus(TypedDict):
    status: Literal["active", "disabled", "failed", "awaitingRetry", "retryLimitReached"]
    timestamp: NotRequired[int]
    lastSuccessfulAt: NotRequired[int]
    lastFailedAt: NotRequired[int]
    lastFailedStatusCode: NotRequired[int]
    lastFailedReason: NotRequired[str]
    nextAttempt: NotRequired[int]
    nextRetryAt: NotRequired[int]


class TestDestinationStatus(TypedDict):
    status: Literal["Success", "Failed"]
    timestamp: int
    statusCode: NotRequired[int]
    statusInfo: NotRequired[str]
    reason: NotRequired[str]


class _Destination(TypedDict):
    id: str
    category: Literal["External"]
    type: DestinationType
    enabled: bool
    timeout: int
    readTimeout: int


class SavedDestination(_Destination):
    config: requests.WebhookConfig
    statusDetails: NotRequired[SubscriptionStatus]


class TestedDestination(_Destination):
    statusDetails: TestDestinationStatus


class EventFilterRule(TypedDict):
    name: str
    fullyQualifiedName: str
    displayName: str
    description: str
    effect: Effect
    condition: str
    arguments: list[str]
    inputType: Literal["runtime", "none"]


class FilteringRules(TypedDict):
    resources: list[requests.Resource]
    rules: list[EventFilterRule]
    actions: list[EventFilterRule]


class EventSubscription(TypedDict):
    id: str
    name: str
    fullyQualifiedName: str
    href: str
    displayName: NotRequired[str]
    description: NotRequired[str]
    owners: NotRequired[list[requests.EntityReference]]
    provider: str
    alertType: requests.AlertType
    input: requests.AlertFilteringInput
    filteringRules: FilteringRules
    destinations: list[SavedDestination]
    trigger: requests.Trigger
    enabled: bool
    retries: int
    batchSize: int
    pollInterval: int
    version: float
    updatedAt: int
    updatedBy: str
    changeDescription: NotRequired[ChangeDescription]
    warnings: NotRequired[list[ProblemRecord]]


class FilterPreview(TypedDict):
    matched: int
    examined: int
    hasOlder: bool
    data: list[ChangeEvent]
    warnings: list[ProblemRecord]


class EventSubscriptionPage(TypedDict):
    data: list[EventSubscription]
    paging: PagingInfo


JsonPatchOperation = TypedDict(
    "JsonPatchOperation",
    {
        "op": Literal["add", "remove", "replace", "move", "copy", "test"],
        "path": str,
        "from": NotRequired[str],
        "value": NotRequired[Any],
    },
)


class DeletionJob(TypedDict):
    jobId: str
    message: str
    entityName: str
    hardDelete: bool
    recursive: bool


class EntityHistory(TypedDict):
    entityType: Literal["eventsubscription"]
    versions: list[str]


class FilterResourceDescriptor(TypedDict):
    name: requests.Resource
    supportedFilters: list[EventFilterRule]
    supportedActions: list[EventFilterRule]


class FilterResourceDescriptors(TypedDict):
    data: list[FilterResourceDescriptor]


class FailedEvent(TypedDict):
    failingSubscriptionId: str
    changeEvent: ChangeEvent
    reason: str
    timestamp: int
    source: Literal["SUBSCRIBER", "PUBLISHER"]


class TypedEvent(TypedDict):
    status: Literal["failed", "successful"]
    data: list[FailedEvent] | list[ChangeEvent]
    timestamp: int


class TypedEventPage(TypedDict):
    data: list[TypedEvent]
    paging: PagingInfo


class EventsRecord(TypedDict):
    totalEventsCount: int
    pendingEventsCount: int
    successfulEventsCount: int
    failedEventsCount: int


class EventSubscriptionDiagnosticInfo(TypedDict):
    latestOffset: int
    currentOffset: int
    startingOffset: int
    hasProcessedAllEvents: bool
    successfulEventsCount: int
    failedEventsCount: int
    totalUnprocessedEventsCount: int
    relevantUnprocessedEventsCount: int
    totalUnprocessedEventsList: NotRequired[list[ChangeEvent]]
    relevantUnprocessedEventsList: NotRequired[list[ChangeEvent]]


class EventSubscriptionOffset(TypedDict):
    startingOffset: int
    currentOffset: int
    timestamp: int

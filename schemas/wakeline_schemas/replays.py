"""The requests and replies of failures, replays and dismissals."""

from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import Field, PlainValidator, field_validator, model_validator
from typing_extensions import TypedDict

from wakeline_schemas import jsontext
from wakeline_schemas.event_filters import PRESENCE_FILTERS
from wakeline_schemas.event_selection import EventSelection
from wakeline_schemas.limits import MAX_EVENT_BYTES, MIB
from wakeline_schemas.patches import checked_patch
from wakeline_schemas.problems import ErrorCode
from wakeline_schemas.queries import Flag, Paging, ParameterError, Query
from wakeline_schemas.records import Page
from wakeline_schemas.times import format_time

ReplayState = Literal["queued", "running", "done", "cancelled"]
ReplayKind = Literal["plain", "patch", "payload"]


def _written_patch(value: object) -> bytes:
    return _written(checked_patch(value), MIB)


def _written_payload(value: object) -> bytes:
    if not isinstance(value, dict):
        raise ValueError("must be one event, as an object")
    return _written(value, MAX_EVENT_BYTES)


def _written(value: object, limit: int) -> bytes:
    try:
        written = jsontext.dumps(value)
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    if len(written) > limit:
        raise ValueError(f"must be at most {limit // MIB} MiB")
    return written


Patch = Annotated[bytes, PlainValidator(_written_patch, json_schema_input_type=list[dict[str, Any]])]
Payload = Annotated[bytes, PlainValidator(_written_payload, json_schema_input_type=dict[str, Any])]


class ActionFilter(EventSelection, extra="forbid"):
    """The list's filters. Nothing is ignored here, so that a typo or an unset variable never widens it."""

    @field_validator("*", mode="before")
    @classmethod
    def _is_given(cls, value: object) -> object:
        if value is None or value == "":
            raise ValueError("must not be empty; leave it out to match every value")
        return value

    def written(self) -> dict[str, Any]:
        bounds = {"from": self.start, "to": self.end}
        given = self.model_dump(by_alias=True, exclude_none=True, exclude={"start", "end"})
        return given | {name: format_time(time) for name, time in bounds.items() if time is not None}


class _ReplayOptions(Query, extra="forbid"):
    patch: Patch | None = Field(None, description="A JSON Patch. Its result is a new event.")
    dry_run: Flag = Field(False, description="Report the outcome, and change no event.")


class EventReplayRequest(_ReplayOptions):
    payload: Payload | None = Field(None, description="The whole corrected event.")

    @model_validator(mode="after")
    def _one_correction(self) -> Self:
        if self.patch is not None and self.payload is not None:
            raise ParameterError("payload", "cannot be combined with a patch")
        return self


class ReplayRequest(_ReplayOptions):
    filter: ActionFilter

    @model_validator(mode="after")
    def _patch_is_aimed(self) -> Self:
        if self.patch is not None and not self.filter.model_fields_set:
            raise ParameterError(
                "filter", 'is empty, so the patch would rewrite every event; try {"resolved": false}'
            )
        return self


class NoOptions(Query, extra="forbid"):
    pass


class DismissRequest(Query, extra="forbid"):
    filter: ActionFilter

    @model_validator(mode="after")
    def _is_aimed(self) -> Self:
        if not self.filter.model_fields_set:
            raise ParameterError("filter", 'is empty; {"resolved": false} dismisses every failure')
        return self


class ExportQuery(EventSelection):
    end_mark: Flag = Field(False, description="End with an empty line, which shows that nothing was cut off.")


class FailureQuery(Paging):
    error_code: str | None = None
    producer: str | None = None
    has_producer: Flag | None = Field(None, description=PRESENCE_FILTERS["hasProducer"])


class CauseRecord(TypedDict):
    errorCode: ErrorCode
    path: str
    producer: str | None
    message: str
    count: int
    firstSeen: str
    lastSeen: str
    sampleIds: list[str]


class FailurePage(Page):
    unresolved: int
    failures: list[CauseRecord]


class Dismissed(TypedDict):
    dismissed: int


class ReplayProblem(TypedDict):
    id: str
    code: str
    message: str
    correctedId: NotRequired[str]


class ReplayRecord(TypedDict):
    id: str
    state: ReplayState
    kind: ReplayKind
    dryRun: bool
    matched: int
    processed: int
    failed: int
    skipped: int
    failedByCode: dict[str, int]
    createdBy: str
    createdAt: str
    finishedAt: str | None
    filter: NotRequired[dict[str, Any]]
    eventId: NotRequired[str]
    correctedId: NotRequired[str]
    error: NotRequired[str]
    cancelledBy: NotRequired[str]
    problems: NotRequired[list[ReplayProblem]]


class ReplayPage(Page):
    replays: list[ReplayRecord]

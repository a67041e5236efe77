"""The query parameters of the Events API, and its cursors."""

from base64 import b64decode, urlsafe_b64encode
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from wakeline_schemas.queries import Flag, ParameterError, Query, integer_from

_LARGEST = 2**63 - 1
_LONGEST_WINDOW = 1000
_NOT_A_CURSOR = "is not a cursor of this list"


def cursor_at(kind: Literal["name", "offset"], position: object) -> str:
    return urlsafe_b64encode(f"{kind}:{position}".encode()).decode().rstrip("=")


def _position(cursor: str, kind: str) -> str:
    try:
        found, _, position = b64decode(cursor + "=" * (-len(cursor) % 4), "-_", True).decode().partition(":")
    except ValueError:
        raise ValueError(_NOT_A_CURSOR) from None
    if found != kind or not position:
        raise ValueError(_NOT_A_CURSOR)
    return position


def _offset(cursor: str) -> int:
    digits = _position(cursor, "offset")
    if not (digits.isdecimal() and len(digits) < len(str(_LARGEST))):
        raise ValueError(_NOT_A_CURSOR)
    return int(digits)


_Name = Annotated[str, AfterValidator(lambda cursor: _position(cursor, "name"))]
_Offset = Annotated[int, PlainValidator(_offset, json_schema_input_type=str)]
_Milliseconds = Annotated[int, integer_from(-_LARGEST, _LARGEST)]
_EntityTypes = Annotated[str, Field(description="`*`, or entity types with commas between them.")]


class ChangeEventQuery(Query):
    entity_created: _EntityTypes = ""
    entity_updated: _EntityTypes = ""
    entity_restored: _EntityTypes = ""
    entity_deleted: _EntityTypes = ""
    timestamp: _Milliseconds = Field(0, description="Inclusive lower bound, in Unix milliseconds.")
    end_ts: _Milliseconds | None = Field(None, description="Inclusive upper bound.")
    limit: Annotated[int, integer_from(1, 1000)] = 100
    after: _Offset | None = None


class FieldsQuery(Query):
    fields: str = Field(
        "",
        description="`statusDetails` or `*` adds each destination's status, and `warnings` any warnings.",
    )

    @property
    def wants_status(self) -> bool:
        return not {"*", "statusDetails"}.isdisjoint(listed(self.fields))

    @property
    def wants_warnings(self) -> bool:
        return "warnings" in listed(self.fields)


class SubscriptionQuery(FieldsQuery):
    limit: Annotated[int, integer_from(0, 1_000_000)] = 10
    alert_type: (
        Literal["Notification", "Observability", "ActivityFeed", "GovernanceWorkflowChangeEvent", "Custom"]
        | None
    ) = None
    notification_template: str | None = Field(None, description="Matches no subscription.")
    before: _Name | None = None
    after: _Name | None = None

    @model_validator(mode="after")
    def _goes_one_way(self) -> Self:
        if self.before and self.after:
            raise ParameterError("before", "cannot be given together with after")
        return self


class PageQuery(Query):
    limit: Annotated[int, integer_from(0), AfterValidator(lambda limit: min(limit, _LONGEST_WINDOW))] = Field(
        15, description=f"Anything above {_LONGEST_WINDOW} counts as {_LONGEST_WINDOW}."
    )
    pagination_offset: Annotated[int, integer_from(0, 2**31 - 1)] = 0


class DiagnosticQuery(PageQuery):
    list_count_only: Flag = False


class FailedEventQuery(PageQuery):
    source: Literal["SUBSCRIBER", "PUBLISHER"] | None = None


class TypedEventQuery(PageQuery):
    status: Literal["failed", "successful"] | None = None


def listed(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}

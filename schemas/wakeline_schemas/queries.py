"""What a caller may ask for. Names follow the query parameters of the API."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    create_model,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_snake

from wakeline_schemas.event_filters import FILTERS
from wakeline_schemas.kinds import AssetType, RelationType, RunState
from wakeline_schemas.times import parse_bound

EventStatus = Literal["pending", "processed", "failed"]

_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}")


class ParameterError(ValueError):
    """A fault of one parameter that shows only beside another."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def check_order(start_name: str, start: int | None, end_name: str, end: int | None) -> None:
    if start is not None and end is not None and start > end:
        raise ParameterError(start_name, f"must not be later than {end_name}")


def _bound(value: object) -> int:
    return parse_bound(value if isinstance(value, str) else "")


def _flag(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    raise ValueError("must be true or false")


def _upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def integer_from(lowest: int, highest: int | None = None) -> Any:
    """A validator of a whole number written in plain digits. Out of range is an error, never clamped."""
    message = (
        f"must be from {lowest} to {highest}" if highest else f"must be a whole number, {lowest} or more"
    )

    def validate(value: object) -> int:
        number = int(value) if isinstance(value, str) and _INTEGER.fullmatch(value) else value
        if type(number) is not int or number < lowest or (highest is not None and number > highest):
            raise ValueError(message)
        return number

    return PlainValidator(validate, json_schema_input_type=Annotated[int, Field(ge=lowest, le=highest)])


Bound = Annotated[int, PlainValidator(_bound), WithJsonSchema({"type": "string", "format": "date-time"})]
Flag = Annotated[bool, PlainValidator(_flag, json_schema_input_type=bool)]


class Query(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Paging(Query):
    offset: Annotated[int, integer_from(0)] = 0
    limit: Annotated[int, integer_from(1, 1000)] = 50


class TimeRange(Query):
    start: Bound | None = Field(None, alias="from", description="Inclusive lower bound.")
    end: Bound | None = Field(None, alias="to", description="Exclusive upper bound.")

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        check_order("from", self.start, "to", self.end)
        return self


if TYPE_CHECKING:

    class _FilterFields(TimeRange): ...
else:
    _TYPES = {"status": EventStatus, "resolved": Flag}
    _FIELDS = {
        to_snake(f.name): (_TYPES.get(f.name, str) | None, Field(None, description=f.description))
        for f in FILTERS
    }
    _FilterFields = create_model("_FilterFields", __base__=TimeRange, **_FIELDS)


class EventFilter(_FilterFields):
    def given(self) -> dict[str, Any]:
        """The filters that have a value, by name."""
        return self.model_dump(by_alias=True, exclude_none=True, include={to_snake(f.name) for f in FILTERS})


class EventQuery(Paging, EventFilter):
    order: Literal["asc", "desc"] = "desc"
    count: Flag = Field(True, description="`false` skips the counting and makes `total` null.")
    cursor: str | None = Field(None, description="The `nextCursor` of the previous page.")

    @model_validator(mode="after")
    def _one_way_of_paging(self) -> Self:
        if self.cursor is not None and self.offset:
            raise ParameterError("cursor", "cannot be combined with an offset")
        return self


class FeedQuery(Query):
    after: str | None = Field(
        None, description="The `next` of the previous page, or `now`. Without it, the oldest history left."
    )
    limit: Annotated[int, integer_from(1, 1000)] = 50
    status: Literal["processed", "failed"] | None = None


class AssetQuery(Paging):
    type: AssetType | None = None
    namespace: str | None = None
    name: str | None = Field(None, description="The whole name, exactly.")
    q: str | None = Field(None, description="Any part of the name, in any letter case.")
    tag: str | None = Field(None, description="A tag's key, or `key=value`.")
    owner: str | None = None


class Moment(Query):
    as_of: Bound | None = Field(None, description="Answer from the events up to and including this time.")


class Period(Moment):
    scope: Literal["current", "all"] | None = Field(
        None, description="`current` by default, or `all` when `since` or `until` is given."
    )
    since: Bound | None = Field(None, description="Only what was asserted from this time on.")
    until: Bound | None = Field(None, description="Only what was asserted before this time.")

    @model_validator(mode="after")
    def _window_is_in_order(self) -> Self:
        check_order("since", self.since, "until", self.until)
        return self

    @property
    def has_window(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def wants_current(self) -> bool:
        return self.scope == "current" or (self.scope is None and not self.has_window)


class RelationQuery(Paging, Period):
    asset: str | None = Field(None, description="The id of the asset at either end.")
    type: RelationType | None = None


class RunQuery(Paging, TimeRange, Moment):
    run_id: str | None = None
    job_namespace: str | None = None
    job_name: str | None = None
    state: Annotated[RunState, BeforeValidator(_upper)] | None = None
    parent_run_id: str | None = None
    root_run_id: str | None = None
    asset: str | None = Field(None, description="The id of the run's job, or of a dataset that it used.")


class GraphQuery(Period):
    asset: str | None = Field(None, description="The id of the asset to start from.")
    run: str | None = Field(None, description="The id of the run to start from, or its `runId`.")
    direction: Literal["upstream", "downstream", "both"] = "both"
    view: Literal["jobs", "datasets", "columns"] | None = Field(
        None, description="`jobs` by default, or `columns` when `column` is given."
    )
    column: str | None = None
    depth: Annotated[int, integer_from(0, 100)] = 3
    max_nodes: Annotated[int, integer_from(1, 20_000)] = 1_000
    merge: Flag = Field(False, description="One node for the same data, and none for a temporary table.")
    group: Literal["parents"] | None = Field(None, description="Each root job in place of its descendants.")
    details: Flag = Field(False, description="Adds pipelines, the jobs of edges, and where there is more.")

    @model_validator(mode="after")
    def _starts_somewhere(self) -> Self:
        if (self.asset is None) == (self.run is None):
            raise ParameterError("asset", "or run is required, but not both")
        if self.column is not None and self.view not in (None, "columns"):
            raise ParameterError("column", "needs view=columns")
        return self

    @property
    def chosen_view(self) -> str:
        return self.view or ("jobs" if self.column is None else "columns")

"""The three kinds of OpenLineage event.

The models demand only what tells us what an event is about. Facets and `producer` pass through
unchecked, because a flaw there is worth a warning and not the event.
"""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, WithJsonSchema

from wakeline_schemas.problems import Problem, problem_at
from wakeline_schemas.times import EventTime, parse_event_time

EventType = Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"]
EVENT_TYPES: tuple[str, ...] = get_args(EventType)

_MESSAGES = {
    "missing": "is required",
    "string_type": "must be a string",
    "list_type": "must be a list",
    "model_type": "must be an object",
}


def _event_time(value: object) -> EventTime:
    parsed = parse_event_time(value) if isinstance(value, str) else None
    if parsed is None:
        raise ValueError("must be a date and time, such as 2026-03-02T08:15:00Z")
    return parsed


def _event_type(value: object) -> str:
    if isinstance(value, str) and value.isascii() and value.upper() in EVENT_TYPES:
        return value
    raise ValueError(f"must be one of {', '.join(EVENT_TYPES)}")


def _run_id(value: object) -> str:
    # Pydantic's own length check refuses lone surrogates.
    if isinstance(value, str) and value:
        return value
    raise ValueError("must be a non-empty string")


class _Part(BaseModel):
    model_config = ConfigDict(strict=True)


class Run(_Part):
    run_id: Annotated[str, PlainValidator(_run_id, json_schema_input_type=str)] = Field(alias="runId")
    facets: Any = None


class Job(_Part):
    namespace: str
    name: str
    facets: Any = None


class Dataset(_Part):
    namespace: str
    name: str
    facets: Any = None
    input_facets: Any = Field(None, alias="inputFacets")
    output_facets: Any = Field(None, alias="outputFacets")


class BaseEvent(_Part):
    event_time: Annotated[
        EventTime, PlainValidator(_event_time), WithJsonSchema({"type": "string", "format": "date-time"})
    ] = Field(alias="eventTime")
    producer: Any = None
    schema_url: Any = Field(None, alias="schemaURL")


class DatasetEvent(BaseEvent):
    dataset: Dataset


class JobEvent(BaseEvent):
    job: Job
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None


class RunEvent(JobEvent):
    run: Run
    event_type: Annotated[str, PlainValidator(_event_type, json_schema_input_type=EventType)] | None = Field(
        None, alias="eventType"
    )


Event = RunEvent | JobEvent | DatasetEvent


def kind_of(value: Any) -> type[Event] | None:
    """The kind comes from the keys, since `schemaURL` is often wrong."""
    if not isinstance(value, dict):
        return None
    has_run = value.get("run") is not None
    if value.get("job") is not None:
        return RunEvent if has_run else JobEvent
    if value.get("dataset") is not None:
        return DatasetEvent
    return RunEvent if has_run else None


def faults_of(error: ValidationError) -> list[Problem]:
    faults = []
    for detail in error.errors(include_url=False):
        if detail["input"] is None and isinstance(detail["loc"][-1], str):
            message = "is required"
        else:
            message = _MESSAGES.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
        faults.append(problem_at(detail["loc"], message))
    return faults

"""The event filters of the native API: those with an index, and those that ask whether a value is there."""

from pydantic import Field, field_validator

from wakeline_schemas.event_filters import PRESENCE_FILTERS
from wakeline_schemas.queries import EventFilter, EventQuery, Flag


class EventSelection(EventFilter):
    has_producer: Flag | None = Field(None, description=PRESENCE_FILTERS["hasProducer"])
    has_error_path: Flag | None = Field(None, description=PRESENCE_FILTERS["hasErrorPath"])


class EventListQuery(EventQuery, EventSelection):
    run_id_end: str | None = Field(
        None, min_length=8, max_length=64, description="The last 8 to 64 characters of the run's id."
    )

    @field_validator("run_id_end")
    @classmethod
    def _is_printable(cls, value: str | None) -> str | None:
        if value and not value.isprintable():
            raise ValueError("must hold only printable characters")
        return value

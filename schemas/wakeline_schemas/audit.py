"""The record of who did which admin action."""

from typing import Literal

from pydantic import Field, field_validator
from typing_extensions import TypedDict

from wakeline_schemas.ids import is_id
from wakeline_schemas.queries import Paging, TimeRange
from wakeline_schemas.records import Page

Outcome = Literal["succeeded", "failed", "unknown"]
Details = dict[str, bool | int | float | str]


class AuditQuery(Paging, TimeRange):
    actor: str | None = Field(None, description="Exact match.")
    target: str | None = Field(None, description="The id of an event, asset, replay, subscription or token.")

    @field_validator("target")
    @classmethod
    def _is_an_id(cls, target: str | None) -> str | None:
        # A name would match nothing, and that reads as "nobody touched it".
        if target is not None and not is_id(target := target.lower()):
            raise ValueError("must be the id of an event, asset, replay, subscription or token, not a name")
        return target


class AuditEntry(TypedDict):
    time: str
    actor: str
    via: Literal["api", "database"]
    action: str
    target: str | None
    outcome: Outcome
    status: int | None
    details: Details


class AuditPage(Page):
    entries: list[AuditEntry]

"""The record of who did which admin action."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.queries import Paging, TimeRange
from wakeline_schemas.records import Page

Outcome = Literal["succeeded", "failed", "unknown"]
Details = dict[str, bool | int | float | str]


class AuditQuery(Paging, TimeRange):
    actor: str | None = Field(None, description="Exact match.")
    target: str | None = Field(None, description="The id of an event, asset, replay or subscription.")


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

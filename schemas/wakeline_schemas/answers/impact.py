"""What breaks if an asset or one of its columns changes."""

from typing import Annotated, Literal

from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, Caveat, NameFilter
from wakeline_schemas.queries import Moment, Query, integer_from
from wakeline_schemas.records import Gap

Certainty = Literal["certain", "possible"]


class TraceQuery(Query):
    depth: Annotated[int, integer_from(0, 100)] = 100
    max_nodes: Annotated[int, integer_from(1, 20_000)] = 20_000
    format: Literal["json", "csv"] = "json"


class ImpactQuery(TraceQuery, NameFilter, Moment):
    column: str | None = None


class Affected(TypedDict):
    asset: AnswerAsset
    depth: int
    certainty: Certainty
    columns: list[str]
    jobs: list[AnswerAsset]  # those that write it from the traced data
    via: list[str]  # the ids of the assets from which the trace came to it


class Impact(TypedDict):
    affected: list[Affected]
    gaps: list[Gap]
    truncated: bool
    caveats: list[Caveat]

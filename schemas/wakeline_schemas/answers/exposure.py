"""Where tagged data flows."""

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, Caveat
from wakeline_schemas.answers.impact import Affected, TraceQuery
from wakeline_schemas.records import Gap


class ExposureQuery(TraceQuery):
    tag: str = Field(description="A tag's key, or `key=value`.")


class Tagged(TypedDict):
    asset: AnswerAsset
    columns: list[str]  # empty when the whole asset has the tag


class Exposed(Affected):
    masked: bool
    source: AnswerAsset  # the tagged asset from which it is most plainly reached


class Exposure(TypedDict):
    tagged: list[Tagged]
    exposed: list[Exposed]
    gaps: list[Gap]
    truncated: bool
    caveats: list[Caveat]

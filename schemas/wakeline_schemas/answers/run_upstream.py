"""Which runs wrote what this run read?"""

from typing import Annotated

from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, AnswerRun, Caveat
from wakeline_schemas.queries import Moment, integer_from


class RunUpstreamQuery(Moment):
    depth: Annotated[int, integer_from(0, 100)] = 3


class RunInput(TypedDict):
    asset: AnswerAsset
    writtenBy: str | None  # the id of the last run that completed writing it before the reader ended


class UpstreamRun(TypedDict):
    run: AnswerRun
    depth: int  # 0 for the run that was asked about
    inputs: list[RunInput]


class RunUpstream(TypedDict):
    runs: list[UpstreamRun]
    truncated: bool
    caveats: list[Caveat]

"""Why is this asset stale or wrong?"""

from typing import Literal

from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, AnswerRun, Caveat

ProblemKind = Literal["failedRun", "failedTest", "late"]
CauseKind = Literal["failedRun", "failedTest", "late", "volumeDrop", "schemaChange", "codeChange"]


class CauseRecord(TypedDict):
    kind: CauseKind
    asset: AnswerAsset
    depth: int
    at: str
    run: AnswerRun | None
    message: str


class Causes(TypedDict):
    """The likeliest origin comes first."""

    asset: AnswerAsset
    causes: list[CauseRecord]
    caveats: list[Caveat]

"""What several answers share."""

from typing_extensions import TypedDict

from wakeline_schemas.kinds import AssetType
from wakeline_schemas.records import Owner, RunError, RunRecord


class AnswerAsset(TypedDict):
    id: str
    type: AssetType
    namespace: str
    name: str
    owners: list[Owner]


class AnswerRun(RunRecord):
    error: RunError | None


class Caveat(TypedDict):
    """Why an answer may be incomplete. `message` is one plain sentence."""

    kind: str
    message: str

"""What several answers share."""

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.kinds import AssetType
from wakeline_schemas.queries import Query
from wakeline_schemas.records import Owner, RunError, RunRecord


class NameFilter(Query):
    """Narrows a name that stands in a path in place of an asset's id."""

    namespace: str | None = Field(None, description="With a name in place of the id: its namespace.")
    type: AssetType | None = Field(None, description="With a name in place of the id: its type.")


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

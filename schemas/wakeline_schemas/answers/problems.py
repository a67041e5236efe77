"""What is wrong anywhere?"""

from pydantic import Field

from wakeline_schemas.answers.causes import CauseRecord, ProblemKind
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.queries import Paging
from wakeline_schemas.records import Page


class ProblemQuery(Paging):
    owner: str | None = Field(None, description="The name of an owner of the dataset.")
    namespace: str | None = Field(None, description="The namespace of any name of the dataset.")
    kind: ProblemKind | None = None


class ProblemPage(Page):
    """The newest comes first. Each `depth` is 0."""

    problems: list[CauseRecord]
    caveats: list[Caveat]

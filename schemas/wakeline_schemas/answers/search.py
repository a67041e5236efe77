"""Where is…?"""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, Caveat
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.queries import Paging
from wakeline_schemas.records import Page

Matched = Literal["name", "column", "tag", "owner", "namespace"]


class SearchQuery(Paging):
    q: str = Field(
        max_length=2_000, description="A name, column, tag, owner or namespace, in any letter case."
    )
    type: AssetType | None = None


class SearchResult(TypedDict):
    asset: AnswerAsset
    matched: Matched
    text: str  # the name, column, tag, owner or namespace that matched


class SearchPage(Page):
    totalIsLowerBound: bool
    results: list[SearchResult]
    caveats: list[Caveat]

"""What changed, and when?"""

from typing import Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, AnswerRun, Caveat, NameFilter
from wakeline_schemas.queries import Bound, Moment, Paging
from wakeline_schemas.records import ColumnRecord, Owner, Page, Retyped

ChangeKind = Literal["schemaChange", "codeChange", "inputsChange", "outputsChange", "ownersChange"]


class HistoryQuery(Paging, NameFilter, Moment):
    before: Bound | None = Field(None, description="Only what changed before this time.")


class HistoryEntry(TypedDict):
    at: str
    kind: ChangeKind
    message: str  # one plain sentence
    run: AnswerRun | None  # null for a JobEvent or DatasetEvent
    eventId: str
    # A schemaChange. `columns` is the whole schema after it.
    added: NotRequired[list[str]]
    removed: NotRequired[list[str]]
    retyped: NotRequired[list[Retyped]]
    columns: NotRequired[list[ColumnRecord]]
    # A codeChange.
    previousSql: NotRequired[str]
    sql: NotRequired[str]
    # Datasets for an inputsChange or outputsChange, and owners for an ownersChange.
    gained: NotRequired[list[AnswerAsset] | list[Owner]]
    lost: NotRequired[list[AnswerAsset] | list[Owner]]


class HistoryPage(Page):
    asset: AnswerAsset
    history: list[HistoryEntry]
    # Null when every run was compared. Else the time back to which they were: the `before` that goes on.
    nextBefore: str | None
    caveats: list[Caveat]

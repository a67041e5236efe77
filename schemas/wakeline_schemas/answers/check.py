"""Whether the events of a trial run lose a column that is in use."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from wakeline_schemas.answers.common import AnswerAsset, Caveat
from wakeline_schemas.answers.impact import Affected
from wakeline_schemas.openlineage import Event
from wakeline_schemas.rules import Rules

# `unknown`: nothing breaks in what could be compared, but the caveats leave the trial in doubt.
CheckState = Literal["ok", "breaking", "unknown"]
ReportPart = Literal["schema", "columnLineage"]


class Trial(TypedDict):
    """The body's form with rules. One event, or an array of events, is a body too."""

    events: list[Event]
    rules: NotRequired[Rules]  # applied to the events' names before the stored rules


class LostColumn(TypedDict):
    asset: AnswerAsset
    column: str
    job: AnswerAsset
    missingFrom: list[ReportPart]
    lastReportedAt: str
    affected: list[Affected]


class Check(TypedDict):
    state: CheckState
    breaking: list[LostColumn]
    unused: list[LostColumn]  # lost too, but with no impact
    compared: list[AnswerAsset]  # the outputs that had a stored report to compare with
    caveats: list[Caveat]

"""The rules that a subscription can filter by. Values are only ever compared as plain text."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import get_args

from wakeline_schemas.changes.models import ChangeEvent
from wakeline_schemas.changes.naming import ENTITY_TYPES, PROBLEM_FIELDS, ChangeType, EntityType, entity_id

UPSTREAM_OF = "filterByUpstreamOf"
BY_NAME = "filterByFqn"
BY_ID = "filterByEntityId"
BY_KIND = "filterByChangeKind"
STATES = "GetPipelineStatusUpdates"

# With the entity type that each happens to.
CHANGE_KINDS = {
    "failedRun": "pipeline",
    "successfulRun": "pipeline",
    "failedTest": "table",
    "late": "table",
    "recovery": "table",
    "schemaChange": "table",
    "dropped": "table",
}


@dataclass(frozen=True, slots=True)
class RuleKind:
    name: str
    display_name: str
    description: str
    function: str  # shown in `condition`
    argument: str | None
    # What an event offers for comparison. None where lineage decides, not the event alone.
    offers: Callable[[ChangeEvent], Iterable[str]] | None
    fixed_values: tuple[str, ...] = ()  # of a rule without an argument
    action_for: str | None = None  # the resource of an action; None for a filter
    ignores_case: bool = False
    choices: tuple[str, ...] = ()  # all that an event can offer, where that is known
    synonyms: Mapping[str, str] = field(default_factory=dict)  # the native API's words, in lower case

    def spelled(self, value: str) -> str:
        value = self.synonyms.get(value.casefold(), value)
        return value.casefold() if self.ignores_case else value

    def condition(self, values: Iterable[str] | None = None) -> str:
        """Display text: for a descriptor without values, for a subscription with them."""
        if self.argument is None:
            shown = ", ".join(map(_quoted, self.fixed_values))
        elif values is None:
            return f"{self.function}(${{{self.argument}}})"
        else:
            shown = ",".join(map(_quoted, values))
        return f"{self.function}({{{shown}}})"

    def test(self, values: Iterable[str]) -> Callable[[ChangeEvent], bool]:
        offers = self.offers
        if offers is None:
            raise ValueError(f"{self.name} cannot be judged from an event alone.")
        wanted = frozenset(map(self.spelled, self.fixed_values or values))
        return lambda event: not wanted.isdisjoint(map(self.spelled, offers(event)))


def _quoted(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _of_same_data(event: ChangeEvent, key: str) -> list[str]:
    """A problem is announced under one name of the data, and must reach those who know another."""
    first = event.problems()[:1]
    return [text for field in first for text in (field.new_value or field.old_value).get(key, ())]


def _names(event: ChangeEvent) -> list[str]:
    names = [event.entity_fully_qualified_name, *_of_same_data(event, "otherNames")]
    return [each for name in names for each in _name_and_first_part(name)]


def _entity_ids(event: ChangeEvent) -> list[str]:
    return [event.entity_id, *(entity_id("table", name) for name in _of_same_data(event, "otherNames"))]


def _name_and_first_part(name: str) -> list[str]:
    end = name.find('"', 1) + 1 if name.startswith('"') else name.find(".")
    return [name, name[:end]] if end > 0 else [name]


def _owners(event: ChangeEvent) -> list[str]:
    own = [owner["name"] for owner in event.entity_fields().get("owners", ()) if "name" in owner]
    return own + _of_same_data(event, "owners")


def _changed_fields(event: ChangeEvent) -> list[str]:
    return [field.name.rpartition(".")[2] for field in event.changed_fields()]


def _run_status(event: ChangeEvent) -> list[str]:
    result = event.run_result()
    return [result.execution_status] if result else []


def _begun(event: ChangeEvent) -> list[str]:
    return [field.name for field in event.problems() if field.new_value]


def _ended(event: ChangeEvent) -> list[str]:
    return [field.name for field in event.problems() if field.old_value]


def _change_kinds(event: ChangeEvent) -> list[str]:
    found = {
        "failedRun": "Failed" in _run_status(event),
        "successfulRun": "Successful" in _run_status(event),
        "recovery": bool(_ended(event)),
        "schemaChange": "columns" in _changed_fields(event),
        "dropped": event.event_type == "entityDeleted",
    }
    return [kind for kind, is_found in found.items() if is_found] + _begun(event)


_KINDS = (
    RuleKind(
        "filterBySource",
        "Source",
        "The entity's type is listed.",
        "matchAnySource",
        "sourceList",
        lambda event: [event.entity_type],
        choices=get_args(EntityType),
        synonyms=ENTITY_TYPES,
    ),
    RuleKind(
        "filterByEventType",
        "Event type",
        "The event's type is listed.",
        "matchAnyEventType",
        "eventTypeList",
        lambda event: [event.event_type],
        choices=get_args(ChangeType),
    ),
    RuleKind(
        BY_NAME,
        "Fully qualified name",
        "The entity's fully qualified name is listed, or its namespace is.",
        "matchAnyEntityFqn",
        "fqnList",
        _names,
    ),
    RuleKind(
        BY_ID,
        "Entity id",
        "The entity's id is listed.",
        "matchAnyEntityId",
        "entityIdList",
        _entity_ids,
    ),
    *(
        RuleKind(
            name, title, "An owner of the entity is listed.", "matchAnyOwnerName", "ownerNameList", _owners
        )
        for name, title in (("filterByOwnerName", "Owner name"), ("filterByOwner", "Owner"))
    ),
    RuleKind(
        "filterByUpdaterName",
        "Updater name",
        "The producer that reported the change is listed.",
        "matchUpdatedBy",
        "updateByUserList",
        lambda event: [event.user_name],
    ),
    RuleKind(
        "filterByFieldChange",
        "Field change",
        "A listed field changed.",
        "matchAnyFieldChange",
        "fieldChangeList",
        _changed_fields,
        choices=(
            "columns",
            "description",
            "tags",
            "owners",
            "upstream",
            "downstream",
            "deleted",
            "pipelineStatus",
            *PROBLEM_FIELDS,
        ),
    ),
    RuleKind(
        "filterByGeneralMetadataEvents",
        "General metadata",
        "A description or the tags changed.",
        "matchAnyFieldChange",
        None,
        _changed_fields,
        fixed_values=("description", "tags"),
    ),
    RuleKind(
        UPSTREAM_OF,
        "Upstream of",
        "The entity is a listed one, or upstream of one at any depth.",
        "matchUpstreamOf",
        "fqnList",
        None,
    ),
    RuleKind(
        BY_KIND,
        "Kind of change",
        "The change is of a listed kind.",
        "matchAnyChangeKind",
        "changeKindList",
        _change_kinds,
        choices=tuple(CHANGE_KINDS),
    ),
    RuleKind(
        "GetTableSchemaChanges",
        "Schema changes",
        "Columns were added, removed or retyped.",
        "matchAnyFieldChange",
        None,
        _changed_fields,
        fixed_values=("columns",),
        action_for="table",
    ),
    *(
        RuleKind(name, title, description, function, None, offers, fixed_values=kinds, action_for="table")
        for name, title, description, function, offers, kinds in (
            (
                "GetTableFailedTests",
                "Failed tests",
                "A test began to fail.",
                "matchProblem",
                _begun,
                ("failedTest",),
            ),
            ("GetTableLateness", "Lateness", "The table became late.", "matchProblem", _begun, ("late",)),
            (
                "GetTableProblems",
                "Problems",
                "A test began to fail, or the table became late.",
                "matchProblem",
                _begun,
                PROBLEM_FIELDS,
            ),
            (
                "GetTableRecoveries",
                "Recoveries",
                "An announced problem ended.",
                "matchRecovery",
                _ended,
                PROBLEM_FIELDS,
            ),
        )
    ),
    RuleKind(
        STATES,
        "Pipeline status",
        "A run ended with a listed status.",
        "matchPipelineState",
        "pipelineStateList",
        _run_status,
        action_for="pipeline",
        ignores_case=True,
        choices=("Failed", "Successful"),
        synonyms={"fail": "Failed", "abort": "Failed", "complete": "Successful"},
    ),
)

RULES = {kind.name: kind for kind in _KINDS}
FILTERS = {kind.name: kind for kind in _KINDS if kind.action_for is None}
ACTIONS = {kind.name: kind for kind in _KINDS if kind.action_for is not None}

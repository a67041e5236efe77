"""The rules that a subscription can filter by. Values are only ever compared as plain text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wakeline_schemas.changes.models import ChangeEvent

UPSTREAM_OF = "filterByUpstreamOf"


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
        spell: Callable[[str], str] = str.casefold if self.ignores_case else str
        wanted = frozenset(map(spell, self.fixed_values or values))
        return lambda event: not wanted.isdisjoint(map(spell, offers(event)))


def _quoted(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _name_and_first_part(event: ChangeEvent) -> list[str]:
    name = event.entity_fully_qualified_name
    end = name.find('"', 1) + 1 if name.startswith('"') else name.find(".")
    return [name, name[:end]] if end > 0 else [name]


def _owners(event: ChangeEvent) -> list[str]:
    return [owner["name"] for owner in event.entity_fields().get("owners", ()) if "name" in owner]


def _changed_fields(event: ChangeEvent) -> list[str]:
    return [field.name.rpartition(".")[2] for field in event.changed_fields()]


def _run_status(event: ChangeEvent) -> list[str]:
    result = event.run_result()
    return [result.execution_status] if result else []


_KINDS = (
    RuleKind(
        "filterBySource",
        "Source",
        "The entity's type is listed.",
        "matchAnySource",
        "sourceList",
        lambda event: [event.entity_type],
    ),
    RuleKind(
        "filterByEventType",
        "Event type",
        "The event's type is listed.",
        "matchAnyEventType",
        "eventTypeList",
        lambda event: [event.event_type],
    ),
    RuleKind(
        "filterByFqn",
        "Fully qualified name",
        "The entity's fully qualified name is listed, or its namespace is.",
        "matchAnyEntityFqn",
        "fqnList",
        _name_and_first_part,
    ),
    RuleKind(
        "filterByEntityId",
        "Entity id",
        "The entity's id is listed.",
        "matchAnyEntityId",
        "entityIdList",
        lambda event: [event.entity_id],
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
        "GetTableSchemaChanges",
        "Schema changes",
        "Columns were added, removed or retyped.",
        "matchAnyFieldChange",
        None,
        _changed_fields,
        fixed_values=("columns",),
        action_for="table",
    ),
    RuleKind(
        "GetPipelineStatusUpdates",
        "Pipeline status",
        "A run ended with a listed status.",
        "matchPipelineState",
        "pipelineStateList",
        _run_status,
        action_for="pipeline",
        ignores_case=True,
    ),
)

RULES = {kind.name: kind for kind in _KINDS}
FILTERS = {kind.name: kind for kind in _KINDS if kind.action_for is None}
ACTIONS = {kind.name: kind for kind in _KINDS if kind.action_for is not None}

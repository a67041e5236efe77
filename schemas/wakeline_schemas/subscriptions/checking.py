"""Rules that cannot match, whatever is stored."""

from collections.abc import Iterable, Iterator, Mapping

from wakeline_schemas.problems import Problem
from wakeline_schemas.subscriptions.filters import BY_KIND, CHANGE_KINDS, RULES, STATES, UPSTREAM_OF
from wakeline_schemas.subscriptions.model import Rule

_SHOWN_CHARACTERS = 100
_FIELDS_OF_ONE_TYPE = dict.fromkeys(("columns", "failedTest", "late"), "table") | {
    "pipelineStatus": "pipeline"
}
_ONE_VALUE_AN_EVENT = ("filterBySource", "filterByEventType", "filterByUpdaterName", STATES)


def shown(value: str) -> str:
    return repr(value[:_SHOWN_CHARACTERS])


def idle_values(rule: Rule, path: str) -> Iterator[Problem]:
    kind = RULES[rule.name]
    possible = set(map(kind.spelled, kind.choices))
    for value in dict.fromkeys(rule.values):
        if possible and kind.spelled(value) not in possible:
            yield Problem(path, f"{shown(value)} never matches. Use one of {', '.join(kind.choices)}.")
        elif rule.name == STATES and value.casefold() == "abort":
            yield Problem(path, "An aborted run is announced as Failed, so ABORT also matches FAIL.")


def contradictions(
    resource: str, rules: Mapping[str, Rule], named_types: Mapping[str, set[str]]
) -> Iterator[Problem]:
    """Both maps are by path. `named_types` has the entity types of the assets that a rule names."""
    left = {name: set(map(RULES[name].spelled, RULES[name].choices)) for name in _ONE_VALUE_AN_EVENT[:2]}
    sources, event_types = left.values()
    if resource != "all":
        sources &= {resource}
    excluded: dict[str, set[str]] = {}
    for rule in rules.values():
        if rule.effect == "exclude":
            excluded.setdefault(rule.name, set()).update(_values(rule))
    for path, rule in rules.items():
        kind, values = RULES[rule.name], _values(rule)
        if rule.effect == "exclude":
            left.get(rule.name, set()).difference_update(values)
        else:
            if kind.choices and not (values := values & set(map(kind.spelled, kind.choices))):
                continue  # `idle_values` tells of it
            values -= excluded.get(rule.name, set())
            if rule.name in _ONE_VALUE_AN_EVENT:
                left.setdefault(rule.name, values).intersection_update(values)
            sources &= named_types.get(path) or set(_entity_types(rule.name, values, sources))
            if kind.action_for or kind.function in ("matchAnyFieldChange", "matchAnyChangeKind"):
                event_types.discard("entityCreated")
        if not (values and all(left.values())):
            yield Problem(path, "No change can pass both this and the resource and other filters.")
            return


def _values(rule: Rule) -> set[str]:
    kind = RULES[rule.name]
    return set(map(kind.spelled, kind.fixed_values or rule.values))


def _entity_types(name: str, values: set[str], otherwise: set[str]) -> Iterable[str]:
    if name == BY_KIND:
        return (CHANGE_KINDS[value] for value in values)
    if name == "filterByFieldChange" and values <= _FIELDS_OF_ONE_TYPE.keys():
        return (_FIELDS_OF_ONE_TYPE[value] for value in values)
    if name == UPSTREAM_OF or RULES[name].function in ("matchAnyOwnerName", "matchAnyFieldChange"):
        return ("table", "pipeline")
    return otherwise

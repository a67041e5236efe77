"""Rules as the API shows them."""

from collections.abc import Iterable

from wakeline_schemas.subscriptions.filters import FILTERS, RULES, RuleKind
from wakeline_schemas.subscriptions.model import Json, Rule
from wakeline_schemas.subscriptions.requests import RESOURCES, actions_for


def resource_descriptors(alert_type: str) -> list[Json]:
    return [
        {
            "name": resource,
            "supportedFilters": [_described(kind) for kind in FILTERS.values()],
            "supportedActions": [_described(kind) for kind in actions_for(alert_type, resource).values()],
        }
        for resource in RESOURCES[alert_type]
    ]


def described_rules(entries: list[Json]) -> list[Json]:
    return [_described(RULES[rule.name], rule.effect, rule.values) for rule in map(Rule.from_json, entries)]


def _described(kind: RuleKind, effect: str = "include", values: Iterable[str] | None = None) -> Json:
    return {
        "name": kind.name,
        "fullyQualifiedName": f"eventSubscription.{kind.name}",
        "displayName": kind.display_name,
        "description": kind.description,
        "effect": effect,
        "condition": kind.condition(values),
        "arguments": [kind.argument] if kind.argument else [],
        "inputType": "runtime" if kind.argument else "none",
    }

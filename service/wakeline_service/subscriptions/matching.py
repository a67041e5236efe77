"""Which entries of the change log a subscription wants."""

from collections.abc import Iterable

from wakeline_schemas import jsontext
from wakeline_schemas.changes.models import ChangeEvent
from wakeline_schemas.changes.naming import ENTITY_TYPES, split_qualified_name
from wakeline_schemas.ids import Key, asset_key
from wakeline_schemas.subscriptions.filters import RULES, UPSTREAM_OF
from wakeline_schemas.subscriptions.model import Rule, Subscription
from wakeline_service.queries.upstream import upstream_of
from wakeline_store.changes.blocks import Entry
from wakeline_store.graph.generations import Generations

_ASSET_TYPES = {entity_type: asset_type for asset_type, entity_type in ENTITY_TYPES.items()}


class Matcher:
    """Keep one for as long as the subscription is unchanged: it remembers its walks until the next fold."""

    def __init__(self, generations: Generations, subscription: Subscription) -> None:
        self._generations = generations
        self._resource = subscription.resource
        self._tests = [
            (RULES[rule.name].test(rule.values), rule.effect == "include")
            for rule in subscription.rules
            if rule.name != UPSTREAM_OF
        ]
        self._lineage_rules = [rule for rule in subscription.rules if rule.name == UPSTREAM_OF]
        self._walked_at: int | None = None
        self._upstream: list[tuple[set[Key], bool]] = []

    async def select(self, entries: list[Entry]) -> list[Entry]:
        entries = [entry for entry in entries if self._resource in ("all", entry.entity_type)]
        if self._tests:
            entries = [entry for entry in entries if self._passes(ChangeEvent.from_bytes(entry.body))]
        if entries and self._lineage_rules:
            for keys, is_wanted in await self._current_upstream():
                entries = [entry for entry in entries if _concerns(entry, keys) == is_wanted]
        return entries

    def _passes(self, event: ChangeEvent) -> bool:
        return all(test(event) == is_wanted for test, is_wanted in self._tests)

    async def _current_upstream(self) -> list[tuple[set[Key], bool]]:
        # Counted first, so that a fold during the walk makes the next batch walk again.
        folds = await self._generations.meta.fold_count()
        if folds != self._walked_at:
            generation = await self._generations.active()
            self._upstream = [
                (await upstream_of(generation, _named_assets(rule)), rule.effect == "include")
                for rule in self._lineage_rules
            ]
            self._walked_at = folds
        return self._upstream


def _named_assets(rule: Rule) -> list[Key]:
    """A name does not say whether it is a table's or a pipeline's."""
    names = filter(None, map(split_qualified_name, rule.values))
    return [asset_key(asset_type, *name) for name in names for asset_type in ENTITY_TYPES]


def _concerns(entry: Entry, upstream: set[Key]) -> bool:
    """An entity that this very change cut loose was upstream until now, so it counts."""
    return entry.entity_key in upstream or not upstream.isdisjoint(_lost_downstream(entry))


def _lost_downstream(entry: Entry) -> Iterable[Key]:
    if b'"fieldsDeleted":[{' not in entry.body:  # spares most entries the parsing
        return
    changes = ChangeEvent.from_bytes(entry.body).change_description
    for field in changes.fields_deleted if changes else ():
        if field.name == "downstream":
            for neighbour in jsontext.loads(field.old_value or "[]"):
                if name := split_qualified_name(neighbour.get("fullyQualifiedName", "")):
                    yield asset_key(_ASSET_TYPES[neighbour["type"]], *name)

"""Which entries of the change log a subscription wants."""

from collections.abc import Callable, Iterable

from wakeline_schemas import jsontext
from wakeline_schemas.changes.models import ChangeEvent
from wakeline_schemas.changes.naming import ENTITY_TYPES, split_qualified_name
from wakeline_schemas.ids import Key, asset_key
from wakeline_schemas.subscriptions.filters import RULES, UPSTREAM_OF
from wakeline_schemas.subscriptions.model import Rule, Subscription
from wakeline_service.queries.upstream import upstream_of
from wakeline_service.subscriptions.names import NAMING_RULES, as_in_events, keys_of, meanings_in
from wakeline_store.changes.blocks import Entry
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.generations import Generations

_Test = tuple[Callable[[ChangeEvent], bool], bool]  # with the answer that is wanted

_ASSET_TYPES = {entity_type: asset_type for asset_type, entity_type in ENTITY_TYPES.items()}


class Matcher:
    """Keep one for as long as the subscription is unchanged: it remembers its walks until the next fold."""

    def __init__(self, generations: Generations, subscription: Subscription) -> None:
        self._generations = generations
        self._resource = subscription.resource
        self._tests = [
            (RULES[rule.name].test(rule.values), rule.effect == "include")
            for rule in subscription.rules
            if rule.name not in NAMING_RULES
        ]
        self._naming_rules = [rule for rule in subscription.rules if rule.name in NAMING_RULES]
        self._looked_up_at: int | None = None
        self._name_tests: list[_Test] = []
        self._upstream: list[tuple[set[Key], bool]] = []

    async def select(self, entries: list[Entry]) -> list[Entry]:
        entries = [entry for entry in entries if self._resource in ("all", entry.entity_type)]
        entries = _passing(entries, self._tests)
        if entries and self._naming_rules:
            await self._look_up_names()
            for keys, is_wanted in self._upstream:
                entries = [entry for entry in entries if _concerns(entry, keys) == is_wanted]
            entries = _passing(entries, self._name_tests)
        return entries

    async def _look_up_names(self) -> None:
        # Counted first, so that a fold during the walk makes the next batch walk again.
        folds = await self._generations.meta.fold_count()
        if folds == self._looked_up_at:
            return
        generation = await self._generations.active()
        tests, upstream = [], []
        for rule in self._naming_rules:
            is_wanted = rule.effect == "include"
            if rule.name == UPSTREAM_OF:
                upstream.append((await upstream_of(generation, await _starts(generation, rule)), is_wanted))
            else:
                tests.append((RULES[rule.name].test(await as_in_events(generation, rule)), is_wanted))
        self._name_tests, self._upstream, self._looked_up_at = tests, upstream, folds


def _passing(entries: list[Entry], tests: list[_Test]) -> list[Entry]:
    def passes(event: ChangeEvent) -> bool:
        return all(test(event) == is_wanted for test, is_wanted in tests)

    return [entry for entry in entries if passes(ChangeEvent.from_bytes(entry.body))] if tests else entries


async def _starts(generation: Generation, rule: Rule) -> list[Key]:
    """A qualified name counts even if no asset has it, since it may be another spelling of one."""
    meant = [asset.key for each in (await meanings_in(generation, rule)).values() for asset in each.assets]
    return [*dict.fromkeys(meant + keys_of(filter(None, map(split_qualified_name, rule.values))))]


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

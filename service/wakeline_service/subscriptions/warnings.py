"""Why a subscription may stay silent. Nothing here is refused: an asset or an owner can appear later."""

from collections.abc import Iterator, Mapping
from itertools import islice

from wakeline_schemas.changes.naming import ENTITY_TYPES
from wakeline_schemas.ids import is_uuid
from wakeline_schemas.problems import Problem
from wakeline_schemas.subscriptions.checking import contradictions, idle_values, shown
from wakeline_schemas.subscriptions.filters import BY_ID, RULES, UPSTREAM_OF
from wakeline_schemas.subscriptions.model import Json, Rule
from wakeline_service.subscriptions.names import NAMING_RULES, Meaning, meanings_in
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import stored

_MOST_WARNINGS = 20
_MOST_LOOKED_UP = 100  # rules, and owners of one rule


async def warnings_about(generation: Generation, resource: str, given: Json) -> list[Problem]:
    """`given` is a subscription's `input`."""
    rules = {
        f"input.{group}.{index}": Rule.from_json(entry)
        for group in ("filters", "actions")
        for index, entry in enumerate(given[group])
    }
    found = [problem for path, rule in rules.items() for problem in idle_values(rule, path)]
    named_types: dict[str, set[str]] = {}
    for path, rule in islice(rules.items(), _MOST_LOOKED_UP):
        if rule.name in NAMING_RULES:
            meanings = await meanings_in(generation, rule)
            found += (Problem(path, message) for message in _about_names(rule, meanings))
            if rule.name != UPSTREAM_OF and all(each.assets for each in meanings.values()):
                named_types[path] = {ENTITY_TYPES[a.type] for each in meanings.values() for a in each.assets}
        elif RULES[rule.name].argument == "ownerNameList":
            for owner in rule.values[:_MOST_LOOKED_UP]:
                owned = {"owners.name": stored(owner)}
                if not await generation.assets.documents(owned, projection=["_id"], limit=1):
                    found.append(Problem(path, f"{shown(owner)} owns nothing so far."))
    return [*contradictions(resource, rules, named_types), *found][:_MOST_WARNINGS]


def _about_names(rule: Rule, meanings: Mapping[str, Meaning]) -> Iterator[str]:
    for value, meaning in meanings.items():
        if rule.name == BY_ID:
            if not (meaning.assets or (is_uuid(value) and value == value.lower())):
                yield f"{shown(value)} is neither a known asset's id nor a UUID in lower case."
        elif not (meaning.assets or meaning.namespace or value.partition(".")[0] == "rejected"):
            yield f"No dataset or job is named {shown(value)} so far. Give the whole name, or the id."
        elif len(meaning.assets) > 1 and not meaning.is_qualified:
            yield f"{shown(value)} names {len(meaning.assets)} assets, and all count. Give an id for one."

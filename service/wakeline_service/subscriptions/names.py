"""What the names in a rule stand for now. They are stored as given, so an asset may appear later."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.changes.naming import (
    ENTITY_TYPES,
    entity_id,
    qualified_name,
    quote,
    split_qualified_name,
)
from wakeline_schemas.ids import Key, asset_key, parse_public_id
from wakeline_schemas.subscriptions.filters import BY_ID, BY_NAME, UPSTREAM_OF
from wakeline_schemas.subscriptions.model import Rule
from wakeline_service.queries.same_names import names_of
from wakeline_store.graph.assets import SUMMARY_FIELDS
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.codec import loaded, stored

NAMING_RULES = (BY_NAME, BY_ID, UPSTREAM_OF)
_MOST_DOTS = 8


@dataclass(slots=True)
class Meaning:
    assets: list[AssetState] = field(default_factory=list)
    namespace: str | None = None
    is_qualified: bool = False  # spelled as change events spell it, so it needs no translation


async def meanings_in(generation: Generation, rule: Rule) -> dict[str, Meaning]:
    """A qualified name wins over a namespace, and that over a plain name, which may fit several assets."""
    keys = {value: _exact_keys(value, rule) for value in rule.values}
    known = await generation.assets.summaries({key for each in keys.values() for key in each})
    meanings = {value: Meaning([known[key] for key in each if key in known]) for value, each in keys.items()}
    for value, meaning in meanings.items():
        meaning.is_qualified = bool(meaning.assets and split_qualified_name(value))
    unknown = {value for value, meaning in meanings.items() if not meaning.assets}
    if unknown and rule.name == BY_NAME:
        spelled = {value: value.strip('"').replace("%22", '"').replace("%25", "%") for value in unknown}
        asked = {"_id": {"$in": [stored(each) for each in {*spelled, *spelled.values()}]}}
        namespaces = {loaded(row["_id"], str) async for row in generation.namespaces.collection.find(asked)}
        for value, unquoted in spelled.items():
            if namespace := next((each for each in (unquoted, value) if each in namespaces), None):
                meanings[value].namespace = namespace
                unknown.remove(value)
    if unknown and rule.name != BY_ID:
        await _add_plain_names(generation, {value: meanings[value] for value in unknown})
    return meanings


async def as_in_events(generation: Generation, rule: Rule) -> list[str]:
    """The values of a rule by name or id, with the spellings that change events have for them."""
    meanings = (await meanings_in(generation, rule)).values()
    meant = [asset for each in meanings if not each.is_qualified for asset in each.assets]
    groups = await names_of(generation, meant) if meant else {}
    assets = {key: same for asset in meant for key, same in groups[asset.key].items()}.values()
    names = [(ENTITY_TYPES[asset.type], qualified_name(asset.namespace, asset.name)) for asset in assets]
    if rule.name == BY_ID:
        return [*rule.values, *(entity_id(*name) for name in names)]
    namespaces = [quote(each.namespace) for each in meanings if each.namespace]
    return [*rule.values, *namespaces, *(name for _, name in names)]


async def _add_plain_names(generation: Generation, meanings: dict[str, Meaning]) -> None:
    named = {"name": {"$in": [stored(value) for value in meanings]}}
    for row in await generation.assets.documents(named, projection=SUMMARY_FIELDS):
        asset = generation.assets.from_document(row)
        meanings[asset.name].assets.append(asset)
    # A namespace, a dot and a name, without the quotes.
    keys = {
        key: meaning
        for value, meaning in meanings.items()
        if not meaning.assets
        for key in keys_of(_cut_at_dots(value))
    }
    for key, asset in (await generation.assets.summaries(keys) if keys else {}).items():
        keys[key].assets.append(asset)


def _exact_keys(value: str, rule: Rule) -> list[Key]:
    if key := parse_public_id("asset", value):
        return [key]
    name = None if rule.name == BY_ID else split_qualified_name(value)
    return keys_of([name] if name else [])


def _cut_at_dots(value: str) -> list[tuple[str, str]]:
    parts = value.split(".", _MOST_DOTS)
    return [(".".join(parts[:cut]), ".".join(parts[cut:])) for cut in range(1, len(parts))]


def keys_of(names: Iterable[tuple[str, str]]) -> list[Key]:
    """A name does not say whether it is a table's or a pipeline's."""
    return [asset_key(asset_type, *name) for name in names for asset_type in ENTITY_TYPES]

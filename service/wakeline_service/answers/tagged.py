"""The assets and columns that have a tag."""

from collections.abc import Iterable

from wakeline_lineage.walk.steps import Node
from wakeline_service.answers.tracing import start_at
from wakeline_store.graph import tags
from wakeline_store.graph.assets import tag_spellings
from wakeline_store.graph.generation import Generation

_ASSETS_SEARCHED_FOR_TAGS = 2_000


async def tagged_nodes(generation: Generation, tag: str, limit: int) -> tuple[list[Node], bool]:
    """Also whether more than `limit` assets have it."""
    terms = tag_spellings(tag)
    found = await tags.with_tag(generation.assets, terms, limit + 1)
    assets = sorted(found, key=lambda asset: (asset.namespace, asset.name, asset.type))[:limit]
    sources = {a.key: a.facets["tags"].structure for a in assets if _has(a.column_tags, terms)}
    structures = await generation.structures.load(sources.values())
    nodes = []
    for asset in assets:
        if _has(asset.tags, terms):
            nodes.append(start_at(asset))
        if structure := structures.get(sources.get(asset.key, b"")):
            rows = structure.assets[asset.key].values.get("columnTags", ())
            nodes += [start_at(asset, column) for column, key, value in rows if _has([(key, value)], terms)]
    return list(dict.fromkeys(nodes)), len(found) > limit


async def known_tags(generation: Generation) -> set[str]:
    return await tags.some_tag_terms(generation.assets, _ASSETS_SEARCHED_FOR_TAGS)


def _has(labels: Iterable[tuple[str, str | None]], terms: set[str]) -> bool:
    """Teams spell one tag `pii` and `PII`."""
    texts = (text for key, value in labels for text in ([key, f"{key}={value}"] if value else [key]))
    return not {term.casefold() for term in terms}.isdisjoint(text.casefold() for text in texts)

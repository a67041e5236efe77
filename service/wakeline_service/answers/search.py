"""Where is…?"""

import asyncio
from dataclasses import dataclass

from wakeline_lineage.answers.terms import best_match, owner_texts, tag_texts
from wakeline_lineage.rules.schemas import columns_from
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.walk import is_session_local
from wakeline_schemas.answers.search import Matched, SearchQuery
from wakeline_schemas.ids import Key
from wakeline_service.queries.same_names import join
from wakeline_store.graph.asset_search import AssetSearch, Hit
from wakeline_store.graph.generation import Generation

MOST_COUNTED = 500


@dataclass(slots=True)
class Found:
    total: int
    has_more: bool  # than `total`
    results: list[tuple[AssetState, Matched, str]]
    too_wide: list[AssetState]


async def search(generation: Generation, query: SearchQuery) -> Found:
    index, end = AssetSearch(generation), query.offset + query.limit
    # One past the page, so that the total shows that there is another.
    most = max(MOST_COUNTED, end) + 1
    (hits, has_more), too_wide = await asyncio.gather(_ranked(generation, query, most), index.too_wide())
    while has_more and len(hits) <= end:
        hits, has_more = await _ranked(generation, query, most := 2 * most)
    page = hits[query.offset : end]
    assets = await generation.assets.load(hit.key for hit in page)
    page = [hit for hit in page if hit.key in assets]
    structures = await generation.structures.load(
        each.structure for hit in page if hit.matched == "column" for each in assets[hit.key].schema_sources()
    )

    def matching_text(asset: AssetState, matched: Matched) -> str:
        if matched in ("name", "namespace"):
            return asset.name if matched == "name" else asset.namespace
        if matched == "column":
            columns = columns_from(asset.key, asset.schema, asset.live_partials(), structures)
            return best_match((column.name for column in columns), query.q) or query.q
        return best_match(tag_texts(asset) if matched == "tag" else owner_texts(asset), query.q) or query.q

    results = [(assets[hit.key], hit.matched, matching_text(assets[hit.key], hit.matched)) for hit in page]
    return Found(len(hits), has_more, results, [] if query.type == "job" else too_wide)


async def _ranked(generation: Generation, query: SearchQuery, most: int) -> tuple[list[Hit], bool]:
    """Also whether there may be more."""
    hits = await AssetSearch(generation).hits(query.q, query.type, most)
    # Only the counted ones are sorted, so that every page is cut from the same list.
    hits[:MOST_COUNTED] = sorted(hits[:MOST_COUNTED], key=_shortest_names_first)
    return hits if query.type == "job" else await _once_each(generation, hits), len(hits) == most


async def _once_each(generation: Generation, hits: list[Hit]) -> list[Hit]:
    """Of two names of the same data that both match, the better one stays."""
    joined = {hit.key for hit in hits if not is_session_local(AssetState(hit.key, "dataset", "", hit.name))}
    aliases = await generation.relations.aliases(list(joined)) if len(joined) > 1 else []
    links = [(each.source, each.target) for each in aliases if {each.source, each.target} <= joined]
    spelled = [(hit.key, standard) for hit in hits for standard in hit.spellings]
    if spelled and (await generation.naming.read())[1].link_spellings:
        links += spelled
    groups: dict[Key, set[Key]] = {}
    for link in links:
        join(groups, *link)
    best: dict[Key, Hit] = {}
    for hit in hits:
        best.setdefault(min(groups.get(hit.key, [hit.key])), hit)
    return list(best.values())


def _shortest_names_first(hit: Hit) -> tuple[int, int, str, bytes]:
    """Other matches stay as the index has them, with the exact term first."""
    return (hit.rank, len(hit.name), hit.name, hit.key) if hit.matched == "name" else (hit.rank, 0, "", b"")

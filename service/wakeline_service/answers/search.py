"""Where is…?"""

import asyncio
from dataclasses import dataclass

from wakeline_lineage.answers.terms import best_match, owner_texts, tag_texts
from wakeline_lineage.rules.schemas import columns_from
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.search import Matched, SearchQuery
from wakeline_store.graph.asset_search import AssetSearch, Hit
from wakeline_store.graph.generation import Generation

MOST_COUNTED = 1_000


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
    hits, too_wide = await asyncio.gather(index.hits(query.q, query.type, most), index.too_wide())
    # Only the counted ones are sorted, so that every page is cut from the same list.
    hits[:MOST_COUNTED] = sorted(hits[:MOST_COUNTED], key=_shortest_names_first)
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
    return Found(len(hits), len(hits) == most, results, [] if query.type == "job" else too_wide)


def _shortest_names_first(hit: Hit) -> tuple[int, int, str, bytes]:
    """Other matches stay as the index has them, with the exact term first."""
    return (hit.rank, len(hit.name), hit.name, hit.key) if hit.matched == "name" else (hit.rank, 0, "", b"")

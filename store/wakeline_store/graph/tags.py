"""Assets by their tags."""

from wakeline_lineage.answers.terms import term_of
from wakeline_lineage.rules.state import AssetState
from wakeline_store.graph.asset_search import with_term
from wakeline_store.graph.assets import SUMMARY_FIELDS, Assets, label_prefix
from wakeline_store.mongo.codec import stored

_TAG_FIELDS = [*SUMMARY_FIELDS, "tags", "columnTags", "facets"]


async def with_tag(assets: Assets, terms: set[str], limit: int) -> list[AssetState]:
    """Those that have one of the terms, themselves or on a column. A term is `key` or `key=value`.

    The terms for search find them in another letter case, and may add a few that differ in more.
    """
    plain = sorted(label_prefix(kind, "tag") + term_of(term) for term in terms for kind in ("dataset", "job"))
    ways = [stored({"tagTerms": {"$in": sorted(terms)}}), {"labelTerms": {"$in": plain}}]
    match = {"$or": [*ways, *(with_term("labelTerms", f"{key}=") for key in plain)]}
    rows = await assets.documents(match, projection=_TAG_FIELDS, limit=limit)
    return [assets.from_document(row) for row in rows]


async def some_tag_terms(assets: Assets, limit: int) -> set[str]:
    """Those of so many tagged assets."""
    rows = await assets.documents({"tagTerms": {"$exists": True}}, projection=["tagTerms"], limit=limit)
    return {term for row in rows for term in row["tagTerms"] if type(term) is str}

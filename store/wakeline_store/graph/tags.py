"""Assets by their tags."""

from wakeline_lineage.rules.state import AssetState
from wakeline_store.graph.assets import SUMMARY_FIELDS, Assets
from wakeline_store.mongo.codec import stored

_TAG_FIELDS = [*SUMMARY_FIELDS, "tags", "columnTags", "facets"]


async def with_tag(assets: Assets, terms: set[str], limit: int) -> list[AssetState]:
    """Those that have one of the terms, themselves or on a column. A term is `key` or `key=value`."""
    match = stored({"tagTerms": {"$in": sorted(terms)}})
    rows = await assets.documents(match, projection=_TAG_FIELDS, limit=limit)
    return [assets.from_document(row) for row in rows]


async def some_tag_terms(assets: Assets, limit: int) -> set[str]:
    """Those of so many tagged assets."""
    rows = await assets.documents({"tagTerms": {"$exists": True}}, projection=["tagTerms"], limit=limit)
    return {term for row in rows for term in row["tagTerms"] if type(term) is str}

"""Where is…?"""

from collections.abc import Iterator

from aiohttp import web

from wakeline_api.native.answering import answer_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import FOLDS, Route, json_reply
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.search import SearchPage, SearchQuery
from wakeline_service.answers.search import Found, search


@Route("GET", f"{PREFIX}/search", "browse", SearchPage)
async def search_assets(request: web.Request, query: SearchQuery) -> web.Response:
    """Datasets and jobs by name, column, tag, owner or namespace, best first."""
    generation = await request.app[FOLDS].folded()
    found = await search(generation, query)
    return json_reply(
        SearchPage(
            **page_of(query, found.total),
            totalIsLowerBound=found.has_more,
            results=[
                {"asset": answer_asset(asset), "matched": matched, "text": text}
                for asset, matched, text in found.results
            ],
            caveats=list(_caveats(found)),
        )
    )


def _caveats(found: Found) -> Iterator[Caveat]:
    if found.has_more:
        yield {
            "kind": "truncated",
            "message": f"At least {found.total:,} assets match; no more were counted.",
        }
    if found.too_wide:
        example = found.too_wide[0].name
        yield {"kind": "gap", "message": f"Very wide tables, such as {example}, were searched only in part."}

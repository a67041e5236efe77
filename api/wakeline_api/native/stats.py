"""How ingest is doing."""

from aiohttp import web

from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_schemas.stats import Stats, StatsQuery
from wakeline_store.report import gather_stats


@Route("GET", f"{PREFIX}/stats", "browse", Stats)
async def get_stats(request: web.Request, query: StatsQuery) -> web.Response:
    """Counts, rates, lag, lost offsets, workers and work set aside. A `lag` of null is unknown, not zero."""
    return json_reply(await gather_stats(request.app[STORE], query.hours))

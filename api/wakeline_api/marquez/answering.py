"""What every handler begins and ends with."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.routing import GRAPH_CACHE, json_reply
from wakeline_api.withholding import only_browses
from wakeline_service.answers.inventory.facets import TooManyFacetsError
from wakeline_service.answers.inventory.reading import Reading

TRUNCATED = "Wakeline-Truncated"  # a header, because Marquez's replies have no field for it

# The facets from which plain fields are filled.
_FOR_BROWSING = {"dataSource", "jobType", "lifecycleStateChange", "nominalTime"}


def answering(handler: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[web.Response]]:
    """The handler takes a `Reading` after the request, and returns the body."""

    @wraps(handler)
    async def answer(request: web.Request, **inputs: Any) -> web.Response:
        generation, cache = await request.app[GRAPH_CACHE].up_to_date()
        reading = Reading(generation, cache, _FOR_BROWSING if only_browses(request) else None)
        try:
            body = await handler(request, reading, **inputs)
        except TooManyFacetsError as error:
            advice = "Lower `limit` or `depth`, or use a token with only the scope browse, which gets none."
            raise ApiError(400, f"{error} {advice}") from None
        if isinstance(body, web.Response):
            return body
        return json_reply(body, headers={TRUNCATED: "true"} if reading.is_cut else None)

    return answer

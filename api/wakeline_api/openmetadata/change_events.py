"""Reading the change log."""

from typing import get_args

from aiohttp import web

from wakeline_api.openmetadata.paths import PREFIX
from wakeline_api.openmetadata.queries import ChangeEventQuery, cursor_at, listed
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_schemas.changes.naming import ChangeType, EntityType
from wakeline_schemas.jsontext import Verbatim
from wakeline_schemas.subscriptions.replies import ChangeEventPage, PagingInfo


@Route("GET", PREFIX, "browse", ChangeEventPage)
async def list_change_events(request: web.Request, query: ChangeEventQuery) -> web.Response:
    """List change events, the oldest first.

    Each `entity…` parameter names the entity types wanted for that event type. One left out selects nothing.
    """
    store = request.app[STORE]
    given = query.model_dump(by_alias=True)
    wanted = {
        change: [entity for entity in get_args(EntityType) if listed(given[change]) & {entity, "*"}]
        for change in get_args(ChangeType)
    }
    await request.app[FOLDS].folded()
    entries, total = await store.changes.page(
        wanted, query.timestamp, query.end_ts, query.after or 0, query.limit + 1
    )
    paging = PagingInfo(total=total, limit=query.limit)
    if len(entries) > query.limit:
        paging["after"] = cursor_at("offset", entries[query.limit - 1].offset)
    return json_reply({"data": [Verbatim(entry.body) for entry in entries[: query.limit]], "paging": paging})

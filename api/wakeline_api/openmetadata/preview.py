"""Trying filters on past change events."""

from aiohttp import web

from wakeline_api.openmetadata.paths import SUBSCRIPTIONS
from wakeline_api.openmetadata.rendering import warnings_field
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_schemas.jsontext import Verbatim
from wakeline_schemas.subscriptions.model import Rule, Subscription
from wakeline_schemas.subscriptions.replies import FilterPreview
from wakeline_schemas.subscriptions.requests import FiltersToPreview
from wakeline_service.subscriptions.backlog import Backlog
from wakeline_store.changes.log import OffsetRange

MOST_EXAMINED = 5_000
_MOST_LISTED = 10


@Route("POST", SUBSCRIPTIONS + "/preview", "admin", FilterPreview)
async def preview_filters(request: web.Request, body: FiltersToPreview) -> web.Response:
    """Tell which of the latest change events pass these filters, and store nothing."""
    store, [resource], given = request.app[STORE], body.resources, body.input.as_json()
    warnings = await warnings_field(await request.app[FOLDS].folded(), resource, given)
    rules = tuple(map(Rule.from_json, given["filters"] + given["actions"]))
    latest = (await store.changes.head()).offset
    after = max(latest - MOST_EXAMINED, 0)
    unsaved = Subscription(id="", name="", resource=resource, rules=rules)
    backlog = Backlog(store.changes, store.generations, unsaved, after, latest)
    matched, newest = await backlog.relevant(_MOST_LISTED)
    reply = {
        "matched": matched,
        "examined": await store.changes.count(OffsetRange(after, latest)),
        "hasOlder": bool(after and await store.changes.find(OffsetRange(0, after), 1)),
        "data": [Verbatim(entry.body) for entry in newest],
        "warnings": [],
    }
    return json_reply(reply | warnings)

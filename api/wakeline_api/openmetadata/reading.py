"""Reading subscriptions, their versions, and the rules that they can use."""

import re

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.openmetadata.paths import BY_ID, BY_NAME, SUBSCRIPTIONS, subscription_in
from wakeline_api.openmetadata.queries import FieldsQuery, SubscriptionQuery, cursor_at
from wakeline_api.openmetadata.rendering import shown, shown_with_status, warnings_of
from wakeline_api.routing import STORE, Route, json_reply
from wakeline_schemas import jsontext
from wakeline_schemas.subscriptions import replies
from wakeline_schemas.subscriptions.describing import resource_descriptors
from wakeline_schemas.subscriptions.model import Json
from wakeline_schemas.subscriptions.requests import RESOURCES

_VERSION = re.compile(r"([0-9]{1,9})(?:\.([0-9])([0-9]*))?")


@Route("GET", SUBSCRIPTIONS, "browse", replies.EventSubscriptionPage)
async def list_subscriptions(request: web.Request, query: SubscriptionQuery) -> web.Response:
    """List subscriptions by name."""
    subscriptions = request.app[STORE].subscriptions
    if query.notification_template:
        return json_reply({"data": [], "paging": {"total": 0}})
    paging = replies.PagingInfo(total=await subscriptions.count(query.alert_type))
    page: list[Json] = []
    if query.limit:
        start, backwards = query.before or query.after, query.before is not None
        page = await subscriptions.beyond(start, query.limit, query.alert_type, backwards=backwards)
        page.sort(key=lambda document: document["name"])
    if page and await subscriptions.beyond(page[0]["name"], 1, query.alert_type, backwards=True):
        paging["before"] = cursor_at("name", page[0]["name"])
    if page and await subscriptions.beyond(page[-1]["name"], 1, query.alert_type):
        paging["after"] = cursor_at("name", page[-1]["name"])
    return json_reply({"data": [await _with_fields(request, each, query) for each in page], "paging": paging})


@Route("GET", [BY_NAME, BY_ID], "browse", replies.EventSubscription)
async def get_subscription(request: web.Request, query: FieldsQuery) -> web.Response:
    """Get a subscription, with its secrets masked."""
    return json_reply(await _with_fields(request, await subscription_in(request), query))


@Route("GET", BY_ID + "/versions", "browse", replies.EntityHistory)
async def list_versions(request: web.Request) -> web.Response:
    """List a subscription's versions, the newest first, each as a string of JSON."""
    versions = await request.app[STORE].subscriptions.versions((await subscription_in(request))["id"])
    texts = [jsontext.dumps(shown(request, version)).decode() for version in versions]
    return json_reply(replies.EntityHistory(entityType="eventsubscription", versions=texts))


@Route("GET", BY_ID + "/versions/{version}", "browse", replies.EventSubscription)
async def get_version(request: web.Request) -> web.Response:
    """Get one version of a subscription."""
    number = _VERSION.fullmatch(request.match_info["version"])
    if number is None:
        raise ApiError(400, "version must be a number such as 0.2.")
    whole, tenths, finer = number.groups("0")
    document = await subscription_in(request)
    found = await request.app[STORE].subscriptions.versions(document["id"], int(whole + tenths))
    if not found or finer.strip("0"):
        raise ApiError(404, "The subscription has no such version.")
    return json_reply(shown(request, found[0]))


@Route("GET", SUBSCRIPTIONS + "/{alertType}/resources", "browse", replies.FilterResourceDescriptors)
async def list_resources(request: web.Request) -> web.Response:
    """List the resources of an alert type, with the filters and actions of each."""
    alert_type = request.match_info["alertType"].capitalize()
    if alert_type not in RESOURCES:
        raise ApiError(400, f"alertType must be {' or '.join(RESOURCES)}.")
    return json_reply({"data": resource_descriptors(alert_type)})


async def _with_fields(request: web.Request, document: Json, query: FieldsQuery) -> Json:
    reply = await shown_with_status(request, document) if query.wants_status else shown(request, document)
    return reply | await warnings_of(request, document) if query.wants_warnings else reply

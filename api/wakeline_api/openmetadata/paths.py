"""Where the routes live, and the subscription that a path names."""

from aiohttp import web

from wakeline_api.errors import ApiError, or_not_found
from wakeline_api.routing import STORE
from wakeline_schemas.subscriptions.model import Json
from wakeline_schemas.subscriptions.requests import checked_uuid

PREFIX = "/api/v1/events"
SUBSCRIPTIONS = f"{PREFIX}/subscriptions"
BY_ID = SUBSCRIPTIONS + "/{id}"
BY_SPELLED_ID = SUBSCRIPTIONS + "/id/{id}"
BY_NAME = SUBSCRIPTIONS + r"/name/{name:[^\x2f]+}"  # the router's own pattern refuses braces


def by_name_or_id(ending: str, by_id: str = BY_SPELLED_ID) -> list[str]:
    return [BY_NAME + ending, by_id + ending]


def uuid_in(request: web.Request, variable: str) -> str:
    try:
        return checked_uuid(request.match_info[variable])
    except ValueError:
        raise ApiError(400, f"{variable} must be a UUID.") from None


async def subscription_in(request: web.Request) -> Json:
    """With its secrets in clear."""
    subscriptions = request.app[STORE].subscriptions
    if "name" in request.match_info:
        if document := await subscriptions.document_named(request.match_info["name"]):
            return document
        raise ApiError(404, "No subscription has this name.")
    return or_not_found(await subscriptions.document(uuid_in(request, "id")), "subscription")


async def subscription_id_in(request: web.Request) -> str:
    """Without reading the subscription, which may take a key."""
    if "name" not in request.match_info:
        return uuid_in(request, "id")
    if found := await request.app[STORE].subscriptions.id_named(request.match_info["name"]):
        return found
    raise ApiError(404, "No subscription has this name.")

"""Subscriptions as replies show them."""

from aiohttp import web

from wakeline_api.openmetadata.paths import SUBSCRIPTIONS
from wakeline_api.routing import STORE
from wakeline_schemas.subscriptions.masking import masked
from wakeline_schemas.subscriptions.model import Json, Subscription


def shown(request: web.Request, document: Json) -> Json:
    return masked(document) | {"href": f"{request.scheme}://{request.host}{SUBSCRIPTIONS}/{document['id']}"}


async def shown_with_status(request: web.Request, document: Json) -> Json:
    progress = await request.app[STORE].deliveries.reconcile(Subscription.from_json(document))
    reply = shown(request, document)
    for destination in reply["destinations"]:
        position = progress.positions.get(destination["id"])  # None if a save has just removed it
        destination["statusDetails"] = (
            position.status_details() if position and document["enabled"] else {"status": "disabled"}
        )
    return reply

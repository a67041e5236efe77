"""Subscriptions as replies show them."""

from aiohttp import web

from wakeline_api.openmetadata.paths import SUBSCRIPTIONS
from wakeline_api.routing import STORE
from wakeline_api.withholding import delivery_reason_for, subscription_for
from wakeline_schemas.subscriptions.masking import masked
from wakeline_schemas.subscriptions.model import Json, Subscription


def shown(request: web.Request, document: Json) -> Json:
    href = f"{request.scheme}://{request.host}{SUBSCRIPTIONS}/{document['id']}"
    return subscription_for(request, masked(document)) | {"href": href}


async def shown_with_status(request: web.Request, document: Json) -> Json:
    progress = await request.app[STORE].deliveries.reconcile(Subscription.from_json(document))
    reply = shown(request, document)
    for destination in reply["destinations"]:
        position = progress.positions.get(destination["id"])  # None if a save has just removed it
        details = position.status_details() if position and document["enabled"] else {"status": "disabled"}
        if "lastFailedReason" in details:
            details["lastFailedReason"] = delivery_reason_for(request, details["lastFailedReason"])
        destination["statusDetails"] = details
    return reply

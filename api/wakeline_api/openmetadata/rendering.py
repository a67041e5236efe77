"""Subscriptions as replies show them."""

from aiohttp import web

from wakeline_api.openmetadata.paths import SUBSCRIPTIONS
from wakeline_api.routing import STORE
from wakeline_api.withholding import delivery_reason_for, subscription_for
from wakeline_schemas.subscriptions.masking import masked
from wakeline_schemas.subscriptions.model import Json, Subscription
from wakeline_service.subscriptions.warnings import warnings_about
from wakeline_store.graph.generation import Generation


def shown(request: web.Request, document: Json) -> Json:
    href = f"{request.scheme}://{request.host}{SUBSCRIPTIONS}/{document['id']}"
    return subscription_for(request, masked(document)) | {"href": href}


async def warnings_field(generation: Generation, resource: str, given: Json) -> Json:
    """Empty without warnings, so that the usual reply has only OpenMetadata's fields."""
    found = await warnings_about(generation, resource, given)
    return {"warnings": [each._asdict() for each in found]} if found else {}


async def warnings_of(request: web.Request, document: Json) -> Json:
    [resource] = document["filteringRules"]["resources"]
    return await warnings_field(await request.app[STORE].generations.active(), resource, document["input"])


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

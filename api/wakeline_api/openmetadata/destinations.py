"""The status of destinations, and trying them out."""

import asyncio

from aiohttp import web

from wakeline_api.errors import invalid, not_found, or_not_found
from wakeline_api.openmetadata.errors import refusing_bad_fields
from wakeline_api.openmetadata.paths import BY_ID, SUBSCRIPTIONS, by_name_or_id, subscription_in, uuid_in
from wakeline_api.openmetadata.rendering import shown_with_status
from wakeline_api.routing import SETTINGS, STORE, Route, json_reply
from wakeline_delivery.guard import refusal_of_literal
from wakeline_delivery.sender import Sender
from wakeline_schemas.problems import Problem
from wakeline_schemas.subscriptions.model import Destination, Json, without_nulls
from wakeline_schemas.subscriptions.replies import SavedDestination, SubscriptionStatus, TestedDestination
from wakeline_schemas.subscriptions.requests import DestinationsToTest
from wakeline_schemas.subscriptions.revising import resolved
from wakeline_store.clock import now


def refuse_private_literals(request: web.Request, destinations: list[Json]) -> None:
    for index, destination in enumerate(destinations):
        if refusal := refusal_of_literal(destination["config"]["endpoint"], request.app[SETTINGS]):
            raise invalid([Problem(f"destinations.{index}.config.endpoint", refusal)])


@Route("GET", by_name_or_id("/status/{destinationId}", BY_ID), "browse", SubscriptionStatus)
async def get_status(request: web.Request) -> web.Response:
    """Get the status of one destination."""
    wanted = uuid_in(request, "destinationId")
    for destination in (await shown_with_status(request, await subscription_in(request)))["destinations"]:
        if destination["id"] == wanted:
            return json_reply(destination["statusDetails"])
    raise not_found("destination of the subscription")


@Route("GET", by_name_or_id("/destinations"), "browse", list[SavedDestination])
async def list_destinations(request: web.Request) -> web.Response:
    """List the destinations with their status, or none while the subscription is disabled."""
    subscription = await shown_with_status(request, await subscription_in(request))
    return json_reply(subscription["destinations"] if subscription["enabled"] else [])


@Route("POST", SUBSCRIPTIONS + "/testDestination", "admin", list[TestedDestination])
async def try_destinations(request: web.Request, body: DestinationsToTest) -> web.Response:
    """Send one test message to each destination, and store nothing."""
    stored: list[Json] = []
    if body.subscription_id:
        document = await request.app[STORE].subscriptions.document(body.subscription_id)
        stored = or_not_found(document, "subscription")["destinations"]
    with refusing_bad_fields():
        destinations = resolved(body.destinations, stored)
    refuse_private_literals(request, destinations)
    sender = Sender(request.app[SETTINGS])
    try:
        return json_reply(await asyncio.gather(*(_tried(sender, each) for each in destinations)))
    finally:
        await sender.close()


async def _tried(sender: Sender, destination: Json) -> Json:
    outcome = await sender.test(Destination.from_json(destination))
    details = {
        "status": "Success" if outcome.ok else "Failed",
        "timestamp": now() // 1_000,
        "statusCode": outcome.status_code,
        "statusInfo": outcome.status_info,
        "reason": outcome.reason,
    }
    reply = {name: value for name, value in destination.items() if name != "config"}
    return reply | {"statusDetails": without_nulls(details)}

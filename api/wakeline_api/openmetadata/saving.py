"""Creating, changing and deleting subscriptions. A save that loses a race starts over from the winner's."""

import uuid

from aiohttp import web

from wakeline_api.errors import ApiError, or_not_found
from wakeline_api.inputs import read_json
from wakeline_api.openmetadata.destinations import refuse_private_literals
from wakeline_api.openmetadata.errors import refusing_bad_fields
from wakeline_api.openmetadata.paths import BY_ID, BY_NAME, SUBSCRIPTIONS, subscription_id_in, subscription_in
from wakeline_api.openmetadata.rendering import shown, warnings_of
from wakeline_api.routing import FOLDS, PRINCIPAL, STORE, Route, json_reply
from wakeline_schemas.patches import PatchDoesNotApplyError, checked_patch
from wakeline_schemas.queries import ParameterError
from wakeline_schemas.subscriptions.model import Json, Subscription
from wakeline_schemas.subscriptions.replies import DeletionJob, EventSubscription, JsonPatchOperation
from wakeline_schemas.subscriptions.requests import CreateEventSubscription
from wakeline_schemas.subscriptions.revising import patched_request, revised
from wakeline_store.clock import now

_JSON_PATCH = "application/json-patch+json"
_Patch = list[JsonPatchOperation]


@Route("POST", SUBSCRIPTIONS, "admin", EventSubscription, statuses=(201,))
async def create(request: web.Request, body: CreateEventSubscription) -> web.Response:
    """Create a subscription, which starts at the end of the change log."""
    reply = await _try_saving(request, body, None)
    if reply is None:
        raise ApiError(409, "Another subscription has this name.")
    return reply


@Route("PUT", SUBSCRIPTIONS, "admin", EventSubscription, statuses=(200, 201))
async def create_or_update(request: web.Request, body: CreateEventSubscription) -> web.Response:
    """Create a subscription, or replace the one of that name."""
    while True:
        stored = await request.app[STORE].subscriptions.document_named(body.name)
        if (reply := await _try_saving(request, body, stored)) is not None:
            return reply


@Route("PATCH", [BY_NAME, BY_ID], "admin", EventSubscription, body=_Patch, body_media_type=_JSON_PATCH)
async def patch(request: web.Request) -> web.Response:
    """Apply a JSON Patch to a subscription as GET shows it."""
    operations = await _read_patch(request)
    while True:
        stored = await subscription_in(request)
        try:
            with refusing_bad_fields():
                wanted = patched_request(shown(request, stored), operations)
        except PatchDoesNotApplyError as error:
            raise ApiError(400, str(error)) from None
        if (reply := await _try_saving(request, wanted, stored)) is not None:
            return reply


@Route("DELETE", [BY_NAME, BY_ID], "admin", EventSubscription)
async def delete(request: web.Request) -> web.Response:
    """Delete a subscription for good, with its offsets, versions and records."""
    return json_reply(shown(request, await _deleted(request)))


@Route("DELETE", SUBSCRIPTIONS + "/async/{id}", "admin", DeletionJob, statuses=(202,))
async def delete_as_job(request: web.Request) -> web.Response:
    """Delete a subscription. The job is finished when the reply comes."""
    job = DeletionJob(
        jobId=str(uuid.uuid4()),
        message="The subscription is deleted.",
        entityName=(await _deleted(request))["name"],
        hardDelete=True,
        recursive=True,
    )
    return json_reply(job, 202)


async def _read_patch(request: web.Request) -> list[Json]:
    if request.content_type != _JSON_PATCH:
        raise ApiError(415, f"Content-Type must be {_JSON_PATCH}.")
    body = await read_json(request)
    try:
        return checked_patch(body)
    except ParameterError as error:
        raise ApiError(400, f"In the patch, {error.name} {error}.") from None
    except ValueError as error:
        raise ApiError(400, f"The patch {error}.") from None


async def _try_saving(
    request: web.Request, wanted: CreateEventSubscription, stored: Json | None
) -> web.Response | None:
    store = request.app[STORE]
    with refusing_bad_fields():
        document = revised(wanted, stored, request[PRINCIPAL].subject, now() // 1_000)
    refuse_private_literals(request, document["destinations"])
    if document is not stored:
        if _destination_ids(document) - _destination_ids(stored):
            # A new destination starts after everything that is processed by now.
            await request.app[FOLDS].folded()
        if not await store.subscriptions.save(document):
            return None
    await store.deliveries.reconcile(Subscription.from_json(document))
    reply = shown(request, document) | await warnings_of(request, document)
    if stored is None:
        return json_reply(reply, 201, {"X-OpenMetadata-Change": "entityCreated", "Location": reply["href"]})
    change = "entityNoChange" if document is stored else "entityUpdated"
    return json_reply(reply, 200, {"X-OpenMetadata-Change": change})


def _destination_ids(document: Json | None) -> set[str]:
    return {destination["id"] for destination in document["destinations"]} if document else set()


async def _deleted(request: web.Request) -> Json:
    store = request.app[STORE]
    key = await subscription_id_in(request)
    document = or_not_found(await store.subscriptions.delete(key), "subscription")
    await store.deliveries.forget(document["id"])
    return document

"""All DataZone routes, and who may call them."""

from datetime import UTC, datetime

from aiohttp import web

from wakeline_api.auth import Principal
from wakeline_api.datazone import sigv4
from wakeline_api.datazone.errors import DataZoneError, render_error
from wakeline_api.datazone.events import MAX_BODY_BYTES, PREFIX, get_event, list_events, post_event
from wakeline_api.errors import ApiError
from wakeline_api.inputs import hash_body
from wakeline_api.routing import SETTINGS, Dialect, by_bearer_token
from wakeline_schemas.confinement import confinement_to


async def _by_signature_or_token(request: web.Request) -> Principal:
    header = request.headers.get("Authorization", "")
    if header.lower().startswith("bearer"):
        return await by_bearer_token(request)
    if not header.startswith(sigv4.ALGORITHM):
        message = "Sign the request with AWS Signature Version 4, or send `Authorization: Bearer <JWT>`."
        raise ApiError(401, message, headers={"WWW-Authenticate": "Bearer"})
    signature = sigv4.parse_authorization(header)
    body_hash = await hash_body(request, MAX_BODY_BYTES)
    received = sigv4.Received(request.method, request.raw_path, request.headers.items(), body_hash)
    settings, key_id = request.app[SETTINGS], signature.key_id
    sigv4.verify(signature, received, settings.aws_secrets(), datetime.now(UTC))
    namespaces = confinement_to(settings.aws_key_namespaces.get(key_id, ["*"]))
    return Principal(key_id, settings.aws_scopes(key_id), namespaces)


DATAZONE = Dialect(
    "DataZone",
    prefixes=(PREFIX,),
    routes=[list_events, post_event, get_event],
    render_error=render_error,
    error_reply=DataZoneError,
    authenticate=_by_signature_or_token,
)

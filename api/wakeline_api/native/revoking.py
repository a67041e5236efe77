"""Revoking a token."""

import uuid

from aiohttp import web
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from wakeline_api.auth import TokenRefused
from wakeline_api.errors import ApiError
from wakeline_api.native.paths import PREFIX
from wakeline_api.revocations import REVOCATIONS
from wakeline_api.routing import AUTHENTICATOR, Route, json_reply
from wakeline_schemas.limits import MAX_TOKEN_BYTES


class RevokeRequest(BaseModel, extra="forbid"):
    token: str = Field(max_length=MAX_TOKEN_BYTES)


class Revoked(TypedDict):
    id: str  # by which the audit log names the token
    subject: str


@Route("POST", f"{PREFIX}/tokens/revoke", "admin", Revoked)
async def revoke_token(request: web.Request, body: RevokeRequest) -> web.Response:
    """Refuse a token from now on, in every API process within 10 seconds. Doing so again changes nothing."""
    try:
        token = await request.app[AUTHENTICATOR].identify(body.token.strip())
    except TokenRefused as refusal:
        # A token that was copied in part must not pass for revoked.
        raise ApiError(400, f"Nothing was revoked. {refusal}") from None
    await request.app[REVOCATIONS].revoke(token.digest, token.expiry_seconds)
    return json_reply(Revoked(id=str(uuid.UUID(bytes=token.digest[:16], version=4)), subject=token.subject))

"""Gets Matillion's tokens, which last 30 minutes, with the OAuth client credentials grant."""

import hashlib
import os
import time
from typing import Annotated

import aiohttp
import msgspec

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.urls import http_url
from wakeline_tools.pulling.credentials import Credentials, SourceToken
from wakeline_tools.pulling.endpoint import exchange
from wakeline_tools.pulling.retrying import PASSING_STATUSES, SourceUnavailableError

_TOKEN_URL = "https://id.core.matillion.com/oauth/dpc/token"
_AUDIENCE = "https://api.matillion.com"
_USED_SHARE_OF_LIFETIME = 0.9


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")]
    expires_in: float = 1800


def matillion_credentials(token: SourceToken) -> Credentials:
    """A token that is given comes first."""
    client_id = os.environ.get("MATILLION_CLIENT_ID", "").strip()
    secret = os.environ.get("MATILLION_CLIENT_SECRET", "").strip()
    if token.is_given or not (client_id or secret):
        token.remedy += " It lasts 30 minutes; MATILLION_CLIENT_ID and MATILLION_CLIENT_SECRET renew it."
        return token
    if not (client_id and secret):
        raise WakelineError("Set both MATILLION_CLIENT_ID and MATILLION_CLIENT_SECRET.")
    return ClientCredentials(os.environ.get("MATILLION_TOKEN_URL") or _TOKEN_URL, client_id, secret)


class ClientCredentials:
    remedy = "Check MATILLION_CLIENT_ID, MATILLION_CLIENT_SECRET and that client's role."

    def __init__(self, token_url: str, client_id: str, secret: str) -> None:
        if (url := http_url(token_url)) is None:
            raise WakelineError(f"MATILLION_TOKEN_URL must look like {_TOKEN_URL}, with no password.")
        self._url = url
        self._form = {
            "grant_type": "client_credentials",
            "client_id": client_id,
            "client_secret": secret,
            "audience": _AUDIENCE,
        }
        self._token: str | None = None
        self._renew_at = 0.0

    async def bearer(self, session: aiohttp.ClientSession) -> str:
        if self._token is None or time.time() >= self._renew_at:
            asked_at = time.time()
            grant = await self._grant(session)
            self._token = grant.access_token
            self._renew_at = asked_at + grant.expires_in * _USED_SHARE_OF_LIFETIME
        return self._token

    def drop_refused(self) -> bool:
        self._token = None
        return True

    def account(self) -> str:
        return hashlib.sha256(ascii(self._form["client_id"]).encode()).hexdigest()[:16]

    async def _grant(self, session: aiohttp.ClientSession) -> _Grant:
        """No error quotes the reply, which may hold the secret or a token."""
        response, body = await exchange(session, "POST", self._url, data=self._form)
        answered = f"{self._url} answered {response.status}"
        if response.status in PASSING_STATUSES:
            raise SourceUnavailableError(f"{answered}.", response.headers.get("Retry-After"))
        if response.status in (400, 401, 403):
            raise WakelineError(f"{answered}. {self.remedy}")
        try:
            return msgspec.json.decode(body, type=_Grant, strict=False)
        except ValueError:
            raise WakelineError(f"{answered} without a token. Check MATILLION_TOKEN_URL.") from None

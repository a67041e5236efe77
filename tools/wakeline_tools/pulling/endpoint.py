"""One JSON route of another service. Its token goes to that route and nowhere else."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from wakeline_schemas import jsontext
from wakeline_schemas.errors import WakelineError
from wakeline_tools.pulling.credentials import Credentials
from wakeline_tools.pulling.retrying import PASSING_STATUSES, SourceUnavailableError, with_retries

T = TypeVar("T")

TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10, sock_read=120)
_SHOWN_CHARS = 300


class RefusedRequestError(WakelineError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


async def exchange(
    session: aiohttp.ClientSession, method: str, url: URL, **options: Any
) -> tuple[aiohttp.ClientResponse, bytes]:
    try:
        async with session.request(method, url, allow_redirects=False, **options) as response:
            return response, await response.read()
    except aiohttp.ClientSSLError as error:
        raise WakelineError(f"TLS with {url} failed ({error.os_error}).") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        # Only the type: aiohttp's own text can hold the request's headers.
        raise SourceUnavailableError(f"No answer from {url} ({type(error).__name__}).") from None


class Endpoint:
    def __init__(self, session: aiohttp.ClientSession, url: URL, token: Credentials, retries: int) -> None:
        self._session = session
        self._token = token
        self._retries = retries
        self.url = url
        self.identity = {"url": str(url), "account": token.account()}

    async def get(self, query: Mapping[str, str | int], reply_type: type[T]) -> T:
        body = await with_retries(partial(self._fetch, query), self._retries)
        try:
            return _decode(body, reply_type)
        except (ValueError, RecursionError) as error:
            raise WakelineError(
                f"{self.url} did not answer with a page of events ({error}). Check --url."
            ) from None

    async def _fetch(self, query: Mapping[str, str | int], *, may_renew: bool = True) -> bytes:
        token = await self._token.bearer(self._session)
        headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        response, body = await exchange(self._session, "GET", self.url, params=query, headers=headers)
        if response.status == 401 and may_renew and self._token.drop_refused():
            return await self._fetch(query, may_renew=False)
        if response.status == 200:
            return body
        answered = f"{self.url} answered {response.status}"
        if response.status in PASSING_STATUSES:
            raise SourceUnavailableError(f"{answered}.", response.headers.get("Retry-After"))
        if response.status in (401, 403):
            raise WakelineError(f"{answered}. {self._token.remedy}")
        if 300 <= response.status < 400:
            target = _excerpt(response.headers.get("Location", "").partition("?")[0], token)
            raise WakelineError(f"{answered}, a redirect to {target}, which is not followed. Check --url.")
        said = _excerpt(body.decode(errors="replace"), token)
        raise RefusedRequestError(
            f"{answered}. Check --url, --from and --to. It said: {said}", response.status
        )


def _decode(body: bytes, reply_type: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=reply_type)
    except msgspec.ValidationError:
        raise
    except ValueError:
        # msgspec refuses a lone surrogate; one such event must not cost the page.
        return msgspec.convert(_with_raw_events(jsontext.loads(body)), reply_type)


def _with_raw_events(value: object) -> object:
    if isinstance(value, list):
        return [_with_raw_events(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "eventTime" in value:
        return msgspec.Raw(jsontext.dumps(value))
    return {key: _with_raw_events(item) for key, item in value.items()}


def _excerpt(text: str, token: str | None) -> str:
    return " ".join((text.replace(token, "[token]") if token else text).split())[:_SHOWN_CHARS]

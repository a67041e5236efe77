"""A small client of our own API. Whatever goes wrong becomes one line that says what to do."""

import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import aiohttp
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed
from yarl import URL

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.jsontext import dumps, loads
from wakeline_schemas.settings import Settings
from wakeline_schemas.urls import http_url
from wakeline_tools.environment import load_settings

NATIVE = "/api/v1/openlineage"

Query = Mapping[str, str | int | None]
Sink = Callable[[bytes], None]

_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10, sock_read=120)
_RETRY_WAITS = (wait_fixed(0.2), wait_fixed(1), wait_fixed(3))
_PASSING_STATUSES = frozenset({429, 502, 503, 504})


class ApiError(WakelineError):
    """The API answered, but not with success."""

    def __init__(self, message: str, status: int, body: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


@dataclass(frozen=True)
class ApiClient:
    session: aiohttp.ClientSession
    base_url: URL

    async def get(self, path: str, query: Query | None = None, *, repeatable: bool = False) -> Any:
        return self._decode(await self.request("GET", path, query=query, repeatable=repeatable))

    async def post(self, path: str, body: object, *, repeatable: bool = False) -> Any:
        """`body` is a JSON value, or bytes to send as they are."""
        content = body if isinstance(body, bytes) else dumps(body)
        return self._decode(await self.request("POST", path, content=content, repeatable=repeatable))

    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        content: bytes | None = None,
        repeatable: bool = False,
        sink: Sink | None = None,
    ) -> bytes:
        """`path` is already percent-encoded. A `repeatable` request is tried again after a passing fault.

        A `sink` gets the body of a successful reply as it arrives.
        """
        for value in (query or {}).values():
            # yarl would drop the bad bytes, and so ask about something else.
            if isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
                raise WakelineError(f"'{value}' is not valid UTF-8. Check the terminal's encoding.")
        url = URL(str(self.base_url).rstrip("/") + path, encoded=True).with_query(
            {name: value for name, value in (query or {}).items() if value is not None}
        )
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: repeatable and _may_pass(error)),
            stop=stop_after_attempt(1 + len(_RETRY_WAITS)),
            wait=wait_chain(*_RETRY_WAITS),
            reraise=True,
        )
        try:
            return await retrying(self._exchange, method, url, content, sink)
        except aiohttp.ClientConnectorError as error:
            raise WakelineError(
                f"Cannot reach the API at {self.base_url}: {_reason_of(error)}. "
                "Start it with `wakeline up`, or set WAKELINE_URL."
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise WakelineError(
                f"The API at {self.base_url} gave no complete answer ({type(error).__name__}). "
                "Check WAKELINE_URL and the API's log."
            ) from None

    async def _exchange(self, method: str, url: URL, content: bytes | None, sink: Sink | None) -> bytes:
        body = None if content is None else aiohttp.BytesIOPayload(BytesIO(content), disposition=None)
        headers = {} if content is None else {"Content-Type": "application/json"}
        # A followed redirect would turn a POST into a GET, and report success for events never stored.
        async with self.session.request(
            method, url, data=body, headers=headers, allow_redirects=False
        ) as response:
            if response.status >= 300:
                raise self._refusal(response.status, await response.read())
            if sink:
                async for chunk in response.content.iter_any():
                    sink(chunk)
            return await response.read()

    def _decode(self, reply: bytes) -> Any:
        try:
            return loads(reply) if reply else None
        except ValueError:
            raise WakelineError(f"{self.base_url} does not answer in JSON. Check WAKELINE_URL.") from None

    def _refusal(self, status: int, reply: bytes) -> ApiError:
        try:
            body = loads(reply)
        except ValueError:
            body = None
        if not isinstance(body, dict) or "statusCode" not in body:
            text = f"{self.base_url} answered {status}, and not as wakeline does. Check WAKELINE_URL."
            return ApiError(text, status, body if isinstance(body, dict) else {})
        faults = "; ".join(
            f"{each['path']}: {each['message']}" for each in body.get("validationErrors") or ()
        )
        text = f"The API answered {status}: {str(body.get('message')).rstrip('.')}"
        text += f" ({faults})." if faults else "."
        if status == 401:
            text += " Set WAKELINE_TOKEN to a valid token; `wakeline token` prints one."
        elif status == 403 and "scope" in text:
            text += " Set WAKELINE_TOKEN to a token with that scope; see `wakeline token --scope`."
        return ApiError(text, status, body)


@asynccontextmanager
async def open_client(settings: Settings | None = None) -> AsyncIterator[ApiClient]:
    settings = settings or load_settings()
    if (base_url := http_url(settings.url)) is None or base_url.query_string:
        raise WakelineError("WAKELINE_URL must look like http://127.0.0.1:8080, with no password or query.")
    async with aiohttp.ClientSession(headers=_authorization(settings), timeout=_TIMEOUT) as session:
        yield ApiClient(session, base_url)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in _PASSING_STATUSES
    is_absent = isinstance(error, aiohttp.ClientConnectorError)
    return isinstance(error, aiohttp.ClientError | TimeoutError) and not is_absent


def _authorization(settings: Settings) -> dict[str, str]:
    if settings.token is None:
        return {}
    token = settings.token.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise WakelineError("WAKELINE_TOKEN must be the token alone, as `wakeline token` prints it.")
    return {"Authorization": f"Bearer {token}"}


def _reason_of(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return f"TLS failed ({error.os_error})"
    code = error.os_error.errno
    return (os.strerror(code) if code and code > 0 else str(error.os_error.strerror)).lower()

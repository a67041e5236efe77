"""One HTTP request to one destination."""

import asyncio
import os
import re
from collections.abc import Callable
from functools import cached_property
from http.client import responses
from types import SimpleNamespace
from urllib.parse import quote, urlencode, urlsplit

import aiohttp
from yarl import URL

from wakeline_delivery.chat import chat_message, describe
from wakeline_delivery.guard import AddressGuard, refusal
from wakeline_delivery.outcome import Outcome, retry_after_seconds
from wakeline_delivery.resolving import GuardedResolver, Lookup, RefusedAddressError, system_lookup
from wakeline_delivery.signing import signature
from wakeline_schemas import jsontext
from wakeline_schemas.settings import Settings
from wakeline_schemas.subscriptions.model import Destination

_TEST_MESSAGE = "Test message from wakeline."
_REPLY_BYTES = 64 * 1024
# Shorter than servers keep an idle connection, so that we do not send into one that is closing.
_KEEPALIVE_SECONDS = 1
# A connector URL of Teams answers 200, and names the real status in the body.
_TEAMS_ERROR = re.compile(rb"Microsoft Teams endpoint returned HTTP error ([45][0-9]{2})")
_TEAMS_FAILURE = b"Webhook message delivery failed"
_URL_PUNCTUATION = "%/?:@!$&'()*+,;="


class _BrokenConnectionError(Exception):
    pass


class Sender:
    """`send` and `test` raise nothing: every failure is an Outcome."""

    def __init__(self, settings: Settings, lookup: Lookup = system_lookup) -> None:
        self._guard = AddressGuard(settings.webhook_allow)
        self._lookup = lookup

    async def send(self, destination: Destination, change_body: bytes, offset: int) -> Outcome:
        body = change_body
        if destination.type != "Webhook":
            try:
                body = chat_message(destination.type, describe(change_body))
            except Exception as error:
                reason = f"The event cannot be rendered for {destination.type} ({type(error).__name__})."
                return Outcome(False, reason=reason, is_unrenderable=True)
        return await self._attempt(destination, body, {"X-Wakeline-Offset": str(offset)})

    async def test(self, destination: Destination) -> Outcome:
        if destination.type == "Webhook":
            return await self._attempt(destination, jsontext.dumps({"message": _TEST_MESSAGE}), {})
        return await self._attempt(destination, chat_message(destination.type, [_TEST_MESSAGE]), {})

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_create_end.append(_on_connected)
        tracing.on_connection_reuseconn.append(_on_connected)
        connector = aiohttp.TCPConnector(
            limit=0,  # under a shared limit, destinations that hang would starve the others
            resolver=GuardedResolver(self._guard, self._lookup),
            use_dns_cache=False,
            keepalive_timeout=_KEEPALIVE_SECONDS,
        )
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "wakeline"},
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            trust_env=False,
            trace_configs=[tracing],
            middlewares=[_without_resending],
        )

    async def _attempt(self, destination: Destination, body: bytes, headers: dict[str, str]) -> Outcome:
        origin = "the endpoint"
        try:
            url = _url(destination)
            origin = str(url.origin())
            if self._guard.refuses_literal(url.raw_host or ""):
                raise RefusedAddressError
            return await self._exchange(destination, url, body, headers)
        except TimeoutError:
            return Outcome(False, reason=f"The request to {origin} timed out.", timed_out=True)
        except RefusedAddressError:
            return Outcome(False, reason=refusal(origin))
        except Exception as error:
            return Outcome(False, reason=f"The request to {origin} failed: {_cause(error)}.")

    async def _exchange(
        self, destination: Destination, url: URL, body: bytes, own_headers: dict[str, str]
    ) -> Outcome:
        headers = {**dict(destination.headers), **own_headers, "Content-Type": "application/json"}
        if destination.type == "MsTeams":
            headers["Accept-Encoding"] = "identity"  # its reply is read, and we unpack nothing
        if destination.secret:
            headers["X-OM-Signature"] = signature(destination.secret, body)

        def await_reply() -> None:
            deadline.reschedule(asyncio.get_running_loop().time() + destination.read_timeout)

        async with (
            asyncio.timeout(destination.timeout) as deadline,
            self._session.request(
                destination.http_method,
                url,
                data=body,
                headers=headers,
                allow_redirects=False,
                trace_request_ctx={"connected": await_reply},
            ) as reply,
        ):
            said = bytearray()
            while len(said) < _REPLY_BYTES and (chunk := await reply.content.read(_REPLY_BYTES - len(said))):
                said += chunk
        status = reply.status
        if 200 <= status < 300 and destination.type == "MsTeams":
            status = _status_in_teams_reply(said) or status
        if 200 <= status < 300:
            return Outcome(True, status)
        reason = f"{url.origin()} answered {status} {responses.get(status, '')}".rstrip()
        reason += "." if status == reply.status else f" in the body of a {reply.status} reply."
        if 300 <= reply.status < 400:
            reason += " Redirects are not followed."
        wait = retry_after_seconds(reply.headers.get("Retry-After", ""))
        return Outcome(False, status, reason, retry_after=wait)


def _status_in_teams_reply(body: bytearray) -> int | None:
    if error := _TEAMS_ERROR.search(body):
        return int(error[1])
    return 502 if body.startswith(_TEAMS_FAILURE) else None


async def _on_connected(_session: object, context: SimpleNamespace, _params: object) -> None:
    connected: Callable[[], None] = context.trace_request_ctx["connected"]
    connected()


async def _without_resending(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would repeat a PUT at once, outside our count of attempts."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise _BrokenConnectionError from None


def _url(destination: Destination) -> URL:
    """The endpoint's own escapes are kept as they are, since a signed URL depends on them."""
    parts = urlsplit(destination.endpoint)
    added = urlencode(dict(destination.query_params), quote_via=quote, errors="surrogatepass")
    query = "&".join(filter(None, [parts.query, added]))
    target = quote(f"{parts.path}?{query}" if query else parts.path, _URL_PUNCTUATION, errors="surrogatepass")
    return URL(f"{URL(destination.endpoint).origin()}{target}", encoded=True)


def _cause(error: Exception) -> str:
    """Never the error's own text, which can quote the URL, a header or the reply."""
    match error:
        case aiohttp.ClientConnectorDNSError():
            return "the name does not resolve"
        case aiohttp.ClientConnectorCertificateError():
            return "its TLS certificate is not trusted, has expired or names another host"
        case aiohttp.ClientSSLError():
            return "the TLS handshake did not succeed"
        case aiohttp.ClientConnectorError():
            return os.strerror(error.errno).lower() if error.errno else "no connection could be made"
        case _BrokenConnectionError() | aiohttp.ClientPayloadError():
            return "the connection closed before the reply was complete"
        case aiohttp.ClientResponseError():
            return "the reply is not valid HTTP"
        case ValueError():
            return "the endpoint or a header is not valid"
    return type(error).__name__

"""Bearer tokens for Kafka's OAUTHBEARER: from an OAuth 2 server, or signed for Amazon MSK."""

import asyncio
import base64
import re
import time
from urllib.parse import quote_plus

import aiohttp
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_schemas.urls import http_url

_ANSWER_SECONDS = 10
_SHARE_OF_LIFE_USED = 0.8
_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")
_ASKS_FOR_PATIENCE = (408, 429)


# Both are Kafka errors, because any other kind would end aiokafka's background tasks.
class TokenRefusedError(KafkaError):  # type: ignore[misc]
    """Asking again will not help."""


class TokenUnavailableError(KafkaError):  # type: ignore[misc]
    """Asking again may help."""


class ClientCredentials(AbstractTokenProvider):  # type: ignore[misc]
    """The client credentials grant of RFC 6749. aiokafka asks for a token at every new connection."""

    def __init__(self, settings: Settings) -> None:
        url, secret = settings.kafka_sasl_oauth_token_url, settings.kafka_sasl_oauth_client_secret
        if url is None or secret is None or settings.kafka_sasl_oauth_client_id is None:
            raise WakelineError(
                "OAUTHBEARER needs WAKELINE_KAFKA_SASL_OAUTH_TOKEN_URL, _CLIENT_ID and _CLIENT_SECRET."
            )
        if (checked := http_url(url)) is None:
            raise WakelineError(
                "WAKELINE_KAFKA_SASL_OAUTH_TOKEN_URL must be an http(s) URL with no user in it."
            )
        self._url = checked
        pair = f"{quote_plus(settings.kafka_sasl_oauth_client_id)}:{quote_plus(secret.get_secret_value())}"
        self._authorization = f"Basic {base64.b64encode(pair.encode()).decode()}"
        self._form = {"grant_type": "client_credentials"}
        if settings.kafka_sasl_oauth_scope:
            self._form["scope"] = settings.kafka_sasl_oauth_scope
        self._extensions = settings.kafka_sasl_oauth_extensions
        self._token, self._fresh_until = "", 0.0

    async def token(self) -> str:
        if (asked := time.monotonic()) >= self._fresh_until:
            self._token, seconds = self._read(await self._ask())
            self._fresh_until = asked + _SHARE_OF_LIFE_USED * seconds
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions

    async def _sign(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # `trust_env` also reads ~/.netrc, and aiohttp refuses a given header beside an entry there.
        request.headers["Authorization"] = self._authorization
        return await send(request)

    async def _ask(self) -> object:
        server = f"The token server at {self._url.host}"
        timeout = aiohttp.ClientTimeout(total=_ANSWER_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=True, middlewares=[self._sign]) as session,
                session.post(self._url, data=self._form, allow_redirects=False) as reply,
            ):
                if reply.status >= 500 or reply.status in _ASKS_FOR_PATIENCE:
                    raise TokenUnavailableError(f"{server} answers with status {reply.status}.")
                if reply.status != 200:  # the body is not shown: it may quote the request
                    raise TokenRefusedError(
                        f"{server} refused the client (status {reply.status}). "
                        "Check the WAKELINE_KAFKA_SASL_OAUTH_* settings."
                    )
                return await reply.json(content_type=None)
        except aiohttp.ClientConnectorCertificateError:
            raise TokenRefusedError(
                f"{server} has a certificate that is not trusted. Name its authority in SSL_CERT_FILE."
            ) from None
        except (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError) as error:
            cause = (
                f"status {error.status}" if isinstance(error, aiohttp.ClientHttpProxyError) else "no answer"
            )
            raise TokenUnavailableError(
                f"{server} cannot be reached through the proxy ({cause}). Check HTTPS_PROXY and NO_PROXY."
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TokenUnavailableError(f"{server} does not answer ({type(error).__name__}).") from None
        except ValueError:
            return None

    def _read(self, reply: object) -> tuple[str, float]:
        """The token and its life in seconds. One whose life is not told is used once."""
        match reply:
            case {"access_token": str(token), **rest} if _BEARER_TOKEN.fullmatch(token):
                life = str(rest.get("expires_in"))
                return token, float(life) if life.isdecimal() else 0
        raise TokenRefusedError(
            f"The reply of {self._url.host} holds no access_token. Check WAKELINE_KAFKA_SASL_OAUTH_TOKEN_URL."
        )


class MskSigner(AbstractTokenProvider):  # type: ignore[misc]
    """Signs with the credentials that the AWS SDK finds."""

    def __init__(self, settings: Settings) -> None:
        if settings.kafka_sasl_aws_region is None or settings.kafka_security_protocol != "SASL_SSL":
            raise WakelineError("AWS_MSK_IAM needs SASL_SSL and WAKELINE_KAFKA_SASL_AWS_REGION.")
        try:
            from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        except ImportError:
            raise WakelineError("AWS_MSK_IAM needs an extra: pip install 'wakeline[msk]'.") from None
        self._sign = generate_auth_token
        self._region = settings.kafka_sasl_aws_region

    async def token(self) -> str:
        try:
            token, _expiry = await asyncio.to_thread(self._sign, self._region)
        except Exception as error:  # with no credentials at all, the signer raises AttributeError
            raise TokenRefusedError(
                f"Cannot sign in to Amazon MSK: found no usable AWS credentials ({type(error).__name__})."
            ) from None
        return str(token)

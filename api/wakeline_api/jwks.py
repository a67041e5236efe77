"""An identity provider's public keys, kept fresh."""

import asyncio
import math
import time
from dataclasses import dataclass
from typing import Any

import aiohttp
import jwt
import structlog

from wakeline_schemas import jsontext
from wakeline_schemas.limits import MIB

FETCH_TIMEOUT_SECONDS = 5.0
REFETCH_PAUSE_SECONDS = 1.0
REFRESH_SECONDS = 60.0
MAX_DOCUMENT_BYTES = MIB

_ALGORITHMS_BY_KEY_TYPE = {
    ("RSA", None): ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    ("EC", "P-256"): ("ES256",),
    ("EC", "P-384"): ("ES384",),
    ("EC", "P-521"): ("ES512",),
    ("OKP", "Ed25519"): ("EdDSA",),
    ("OKP", "Ed448"): ("EdDSA",),
}
PROVIDER_ALGORITHMS = frozenset(name for names in _ALGORITHMS_BY_KEY_TYPE.values() for name in names)

log = structlog.get_logger()


class KeysUnavailable(Exception):
    """The provider has not answered yet, so its tokens can be neither accepted nor refused."""


@dataclass(frozen=True, slots=True)
class _SigningKey:
    id: object
    algorithms: tuple[str, ...]
    public_key: Any


class ProviderKeys:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[_SigningKey] | None = None
        self._last_attempt = -math.inf
        self._fetching = asyncio.Lock()
        self._refresher: asyncio.Task[None] | None = None

    async def matching(self, key_id: str | None, algorithm: str) -> list[Any]:
        """The public keys that may have signed a token with this header."""
        if self._refresher is None:
            self._refresher = asyncio.create_task(self._refresh_forever())
        if known := self._known(key_id, algorithm):
            return known
        await self._refresh()
        if self._keys is None:
            raise KeysUnavailable("The identity provider's keys cannot be fetched. Try again shortly.")
        return self._known(key_id, algorithm)

    async def close(self) -> None:
        if self._refresher is not None:
            self._refresher.cancel()
            await asyncio.wait([self._refresher])

    def _known(self, key_id: str | None, algorithm: str) -> list[Any]:
        return [
            key.public_key
            for key in self._keys or ()
            if algorithm in key.algorithms and key_id in (None, key.id)
        ]

    async def _refresh_forever(self) -> None:
        # No request reveals that a key was withdrawn, so only a timer can notice.
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            await self._refresh()

    async def _refresh(self) -> None:
        async with self._fetching:
            # Anyone can invent a key id; the pause keeps that from flooding the provider.
            if time.monotonic() - self._last_attempt < REFETCH_PAUSE_SECONDS:
                return
            try:
                self._keys = _signing_keys(await self._download())
            except (aiohttp.ClientError, OSError, ValueError) as error:
                # The error's own text quotes the URL, which may hold a credential.
                log.warning(
                    "cannot fetch the keys at WAKELINE_JWKS_URL",
                    cause=type(error).__name__,
                    status=getattr(error, "status", None),
                    keys_kept=len(self._keys or ()),
                )
            finally:
                self._last_attempt = time.monotonic()

    async def _download(self) -> object:
        timeout = aiohttp.ClientTimeout(total=FETCH_TIMEOUT_SECONDS)
        body = bytearray()
        async with (
            aiohttp.ClientSession(timeout=timeout, raise_for_status=True, trust_env=True) as session,
            session.get(self._url) as response,
        ):
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_DOCUMENT_BYTES:
                    raise ValueError("the key set is too large")
        return jsontext.loads(bytes(body))


def _signing_keys(document: object) -> list[_SigningKey]:
    if not isinstance(document, dict) or not isinstance(document.get("keys"), list):
        raise ValueError("not a key set")
    return [key for entry in document["keys"] if (key := _signing_key(entry))]


def _signing_key(entry: object) -> _SigningKey | None:
    """None for an entry that cannot vouch for a token, so that it does not spoil the others."""
    if not isinstance(entry, dict) or entry.get("use", "sig") != "sig" or "d" in entry:
        return None
    try:
        possible = _ALGORITHMS_BY_KEY_TYPE[entry["kty"], entry.get("crv")]
        public_key = jwt.PyJWK(entry, algorithm=possible[0]).key
    except (jwt.PyJWTError, KeyError, TypeError, ValueError):
        return None
    algorithms = tuple(name for name in possible if entry.get("alg") in (None, name))
    return _SigningKey(entry.get("kid"), algorithms, public_key)
